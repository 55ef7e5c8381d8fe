// Writes a command's help from its option table. yargs cannot put a placeholder beside a flag's name, and
// loading it and laying out its help would take over a third of the time that --help may take.
import type { Command } from "./define.js";
import type { Flag } from "./flag.js";
import { describeOption, spellingsOf, usageOf } from "./flag-text.js";

/** One line of a section: what to type, and what it does. */
interface Entry {
  term: string;
  text: string;
}

const INDENT = "  ";
const GAP = "  ";
/** A longer term stands on a line of its own, so that it does not squeeze the other entries' texts. */
const MAX_TERM_COLUMNS = 36;
const MIN_TEXT_COLUMNS = 30;
const UNGROUPED = "Options:";

const BUILT_IN_ENTRIES: Entry[] = [
  { term: "--help, -h", text: "Show help" },
  { term: "--version", text: "Show the version" },
];

/** `typedName` is what the user types to reach the command, such as `llmkit compare`. */
export function formatHelp(command: Command, typedName: string, columns: number): string {
  const { flags, subcommands, examples } = command;
  const sections = new Map<string, Entry[]>();
  const add = (heading: string, entry: Entry): void => {
    sections.set(heading, [...(sections.get(heading) ?? []), entry]);
  };

  for (const subcommand of subcommands) {
    const term = usageOf(`${typedName} ${subcommand.name}`, subcommand.flags);
    add("Commands:", { term, text: subcommand.describe });
  }
  for (const flag of flags.filter(({ option }) => option.isPositional)) add("Arguments:", entryOf(flag));
  for (const flag of flags.filter(({ option }) => !option.isPositional && !option.isHidden)) {
    add(flag.option.group ?? UNGROUPED, entryOf(flag));
  }
  for (const entry of BUILT_IN_ENTRIES) add(UNGROUPED, entry);
  for (const [args, purpose] of Object.entries(examples)) {
    add("Examples:", { term: `${typedName} ${args}`.trim(), text: purpose });
  }

  const paragraphs = [[usageOf(typedName, flags)], wrap(command.describe, columns)];
  for (const [heading, entries] of sections) paragraphs.push([heading, ...formatEntries(entries, columns)]);
  return `${paragraphs.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

function entryOf(flag: Flag): Entry {
  return { term: spellingsOf(flag).join(", "), text: describeOption(flag.option) };
}

function formatEntries(entries: readonly Entry[], columns: number): string[] {
  const termLengths = entries.map(({ term }) => term.length).filter((length) => length <= MAX_TERM_COLUMNS);
  const termColumns = Math.max(0, ...termLengths);
  const margin = " ".repeat(INDENT.length + termColumns + GAP.length);
  const textColumns = Math.max(MIN_TEXT_COLUMNS, columns - margin.length);
  return entries.flatMap(({ term, text }) => {
    const [firstLine, ...otherLines] = wrap(text, textColumns);
    const rest = otherLines.map((line) => margin + line);
    if (term.length > termColumns) return [INDENT + term, margin + firstLine, ...rest];
    return [INDENT + term.padEnd(termColumns) + GAP + firstLine, ...rest];
  });
}

/** Breaks text at its spaces into lines of at most `columns`, unless one word is longer. */
function wrap(text: string, columns: number): string[] {
  return text.match(new RegExp(`\\S.{0,${columns - 1}}(?= |$)|\\S+`, "g")) ?? [""];
}
