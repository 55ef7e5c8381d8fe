import type { Answer, Block, Cell, Notice, Outline, Table } from "./model.js";
import { oneLine } from "./words.js";

// GitHub links addresses, mentions, issue numbers and emoji even when they are escaped, but not inside code.
const LINKED = /@|#\d|:\/\/|www\.|:[\w+-]+:|\bGH-\d/i;

/** The answer, the warnings and the tables that the page shows unfolded. */
export function toMarkdown({ title, subtitle, status, sections }: Outline): string {
  const parts = [`# ${text(title)}`, text(subtitle), `**${text(status.text)}**`];
  for (const { title, intro, groups } of sections) {
    const body = groups.flatMap(({ title, blocks }) => {
      const own = blocks.flatMap(blockParts);
      return title && own.length > 0 ? [`### ${text(title)}`, ...own] : own;
    });
    if (body.length > 0) parts.push(`## ${title}`, ...(intro ? [intro] : []), body.join("\n\n"));
  }
  return `${parts.join("\n\n")}\n`;
}

function blockParts(block: Block): string[] {
  if (block.kind === "answer") return answerParts(block);
  if (block.kind === "notice") return noticeParts(block);
  if (block.kind === "note") return [text(block.text)];
  return block.kind === "table" && (!block.folded || block.standsIn) ? tableParts(block) : [];
}

function answerParts({ title, origin, sources, note, tiles, flags, command }: Answer): string[] {
  const figures = tiles.map(
    ({ label, value, unit, note }) =>
      `- ${text(label)}: **${text(value)}**${unit ? ` ${text(unit)}` : ""}${note ? ` (${text(note)})` : ""}`,
  );
  const marks = flags.map((flag) => cellText(flag));
  return [
    `### ${text(title)}`,
    `${text(origin)}${sourceText(sources)}${note ? `. ${text(note)}` : ""}`,
    figures.join("\n"),
    marks.length > 0 ? `Mind: ${marks.join(", ")}` : "",
    command ? code(oneLine(command, Infinity)) : "",
  ].filter(Boolean);
}

/** A failure is always listed. Of a repeated warning, the first stands for the rest. */
function noticeParts({ title, note, lines, shown, tone }: Notice): string[] {
  const kept = tone === "bad" ? lines : lines.slice(0, Math.max(3, shown));
  const items = kept.map((line) => `- ${text(line)}`);
  if (kept.length < lines.length) items.push("- and more, which the HTML and CSV reports list");
  return [`**${text(title)}**${note ? ` (${text(note)})` : ""}`, items.join("\n")];
}

function tableParts({ title, sources, note, columns, rows }: Table): string[] {
  const rule = columns.map((_, at) =>
    rows.some((row) => typeof row[at] === "object" && row[at].isNumber) ? "---:" : "---",
  );
  // In a table, a bar ends its cell even inside code.
  const line = (cells: Cell[]): string[] => cells.map((cell) => cellText(cell).replaceAll("|", "\\|"));
  const lines = [line(columns), rule, ...rows.map(line)].map((cells) => `| ${cells.join(" | ")} |`);
  return [`**${text(title)}**${sourceText(sources)}`, lines.join("\n"), ...(note ? [text(note)] : [])];
}

function sourceText(sources: string[]): string {
  return sources.length > 0 ? ` (${text(sources.join(", "))})` : "";
}

function cellText(cell: Cell): string {
  if (typeof cell === "string") return text(cell);
  return (
    (cell.tone === "bad" ? `**${text(cell.text)}**` : text(cell.text)) +
    (cell.note ? ` (${text(cell.note)})` : "")
  );
}

function text(plain: string): string {
  return oneLine(plain)
    .trim()
    .split(" ")
    .map((word) =>
      // A backslash before a bar cannot be written as code in a table.
      LINKED.test(word)
        ? code(word.replaceAll("\\|", "\\\u200b|"))
        : word.replace(/[\\`*[\]<>&~$#]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&"),
    )
    .join(" ")
    .replace(/^(\d+)([.)])(?= |$)|^([-+])(?=[ -]|$)/, "$1\\$2$3");
}

function code(plain: string): string {
  const longest = (plain.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  const fence = "`".repeat(longest + 1);
  return longest > 0 ? `${fence} ${plain} ${fence}` : fence + plain + fence;
}
