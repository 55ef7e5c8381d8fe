// Writes an outline as GitHub's Markdown: the cards, the warnings, and the tables that the HTML page shows unfolded.
import { commandText, oneLine } from "./format.js";
import {
  type Block,
  type BlockGroup,
  type Card,
  type Cell,
  type Command,
  isNumberColumn,
  type Notice,
  type Outline,
  type Table,
  type Tile,
} from "./outline-types.js";

/** GitHub links addresses, mentions, issue numbers and emoji even when they are escaped, but not inside code. */
const AUTO_LINKED = /@|#\d|:\/\/|www\.|:[\w+-]+:|\bGH-\d/i;
/** The characters that start markup. An underscore does not where it has a letter or a digit on both sides. */
const MARKUP_CHARACTERS = /[\\`*[\]<>&~$#]|(?<![a-z\d])_|_(?![a-z\d])/gi;
/** Text that starts like "1." or "-" would become a list or a rule. */
const LIST_MARKER = /^(\d+)([.)])(?= |$)|^([-+])(?=[ -]|$)/;
const ZERO_WIDTH_SPACE = "\u200b";
/** Markdown cannot fold a list of warnings, so it shows at least this many. */
const MIN_WARNING_LINES = 3;
const MIN_BLOCK_FENCE = 3;

export function toMarkdown({ title, subtitle, status, sections }: Outline): string {
  const paragraphs = [`# ${escapeText(title)}`, escapeText(subtitle), bold(status.text)];
  for (const section of sections) {
    const body = section.groups.flatMap(groupParagraphs);
    if (body.length === 0) continue;
    paragraphs.push(`## ${section.title}`);
    if (section.intro) paragraphs.push(section.intro);
    paragraphs.push(body.join("\n\n"));
  }
  return `${paragraphs.join("\n\n")}\n`;
}

function groupParagraphs({ title, blocks }: BlockGroup): string[] {
  const paragraphs = blocks.flatMap(blockParagraphs);
  return title && paragraphs.length > 0 ? [`### ${escapeText(title)}`, ...paragraphs] : paragraphs;
}

function blockParagraphs(block: Block): string[] {
  switch (block.kind) {
    case "card":
      return cardParagraphs(block);
    case "notice":
      return noticeParagraphs(block);
    case "note":
      return [escapeText(block.text)];
    case "table":
      return !block.isFolded || block.replacesCharts ? tableParagraphs(block) : [];
    case "plot":
    case "surface":
      return [];
  }
}

function cardParagraphs(card: Card): string[] {
  const { title, origin, sources, note, tiles, facts = [], commands = [], flags } = card;
  const factItems = facts.map(({ label, text }) => `- ${escapeText(label)}: ${escapeText(text)}`);
  const paragraphs = [
    `### ${escapeText(title)}`,
    escapeText(origin) + inBrackets(sources.join(", ")) + (note ? `. ${escapeText(note)}` : ""),
    [...tiles.map(tileItem), ...factItems].join("\n"),
    ...commands.flatMap(commandParagraphs),
  ];
  if (flags.length > 0) paragraphs.push(`Mind: ${flags.map(cellText).join(", ")}`);
  return paragraphs.filter(Boolean);
}

/** GitHub gives a fenced block a copy button, and does not wrap its lines. */
function commandParagraphs({ label, text }: Command): string[] {
  const fence = fenceFor(text).padEnd(MIN_BLOCK_FENCE, "`");
  return [`${escapeText(label)}:`, `${fence}sh\n${commandText(text)}\n${fence}`];
}

function tileItem({ label, value, unit, note }: Tile): string {
  const figure = unit ? `${bold(value)} ${escapeText(unit)}` : bold(value);
  return `- ${escapeText(label)}: ${figure}${inBrackets(note)}`;
}

/** Every failure is listed. Of a repeated warning, the first few stand for the rest. */
function noticeParagraphs({ title, note, lines, visibleLines, tone }: Notice): string[] {
  const kept = tone === "bad" ? lines : lines.slice(0, Math.max(MIN_WARNING_LINES, visibleLines));
  const items = kept.map(({ text }) => `- ${escapeText(text)}`);
  if (kept.length < lines.length) items.push("- and more, which the HTML and CSV reports list");
  return [bold(title) + inBrackets(note), items.join("\n")];
}

function tableParagraphs({ title, sources, note, columns, rows }: Table): string[] {
  const alignments = columns.map((_, column) => (isNumberColumn(rows, column) ? "---:" : "---"));
  const lines = [columns, ...rows].map((cells) => cells.map(tableCellText));
  lines.splice(1, 0, alignments);
  const table = lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  const paragraphs = [bold(title) + inBrackets(sources.join(", ")), table];
  return note ? [...paragraphs, escapeText(note)] : paragraphs;
}

/** In a table, a bar ends its cell even inside code. */
function tableCellText(cell: Cell): string {
  return cellText(cell).replaceAll("|", "\\|");
}

function cellText(cell: Cell): string {
  if (typeof cell === "string") return escapeText(cell);
  const text = cell.tone === "bad" ? bold(cell.text) : escapeText(cell.text);
  return text + inBrackets(cell.note);
}

function bold(plain: string): string {
  return `**${escapeText(plain)}**`;
}

/** Gives " (text)", or nothing where there is no text. */
function inBrackets(plain: string | undefined): string {
  return plain ? ` (${escapeText(plain)})` : "";
}

function escapeText(plain: string): string {
  const words = oneLine(plain).trim().split(" ").map(escapeWord);
  return words.join(" ").replace(LIST_MARKER, "$1\\$2$3");
}

function escapeWord(word: string): string {
  if (!AUTO_LINKED.test(word)) return word.replace(MARKUP_CHARACTERS, "\\$&");
  // A backslash directly before a bar cannot be written as code in a table.
  return codeSpan(word.replaceAll("\\|", `\\${ZERO_WIDTH_SPACE}|`));
}

function codeSpan(plain: string): string {
  const fence = fenceFor(plain);
  return fence.length > 1 ? `${fence} ${plain} ${fence}` : fence + plain + fence;
}

/** A fence is longer than any run of backticks in its text. */
function fenceFor(plain: string): string {
  const longestRun = (plain.match(/`+/g) ?? []).reduce((max, { length }) => Math.max(max, length), 0);
  return "`".repeat(longestRun + 1);
}
