// Writes each command's reference table in the docs from its option table, between two marker comments.

import type { Flag } from "../packages/cli-kit/src/command/flag.js";
import { defaultTextOf, spellingsOf } from "../packages/cli-kit/src/command/flag-text.js";
import type { Option } from "../packages/core/src/index.js";

const MARKED_TABLE = /(<!-- flags: (.+?) -->\n).*?(<!-- end of flags -->)/gs;

/** The names of the commands whose tables a page holds. */
export function commandsIn(page: string): string[] {
  return [...page.matchAll(MARKED_TABLE)].map((match) => match[2]);
}

export function fillFlagTables(page: string, flagsByCommand: ReadonlyMap<string, readonly Flag[]>): string {
  return page.replace(MARKED_TABLE, (_, start: string, command: string, end: string) => {
    const flags = flagsByCommand.get(command);
    if (!flags) throw new Error(`the docs have a flag table for "${command}", which is no command`);
    return `${start}${formatFlags(flags)}\n${end}`;
  });
}

function formatFlags(flags: readonly Flag[]): string {
  const visible = flags.filter(({ option }) => !option.isHidden);
  // The flags without a group come first.
  const groups = new Set([undefined, ...visible.map(({ option }) => option.group)]);
  const lines = ["| Flag | Meaning | Accepts | Default |", "| --- | --- | --- | --- |"];
  for (const group of groups) {
    if (group) lines.push(`| **${group.replace(/:$/, "")}** | | | |`);
    lines.push(...visible.filter(({ option }) => option.group === group).map(formatRow));
  }
  if (visible.some(({ option }) => option.param)) {
    lines.push("", "† describes the workload, so it is saved in `params`, by which `compare` matches cases.");
  }
  return lines.join("\n");
}

function formatRow(flag: Flag): string {
  const { option } = flag;
  const names = spellingsOf(flag)
    .map((spelling) => `\`${spelling}\``)
    .join(", ");
  const cells = [
    option.param ? `${names} †` : names,
    asMarkdown(option.help),
    acceptedValuesOf(option),
    option.isRequired ? "required" : asMarkdown(defaultTextOf(option) ?? ""),
  ];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
}

function acceptedValuesOf({ type }: Option): string {
  if (type.choices) return type.choices.map((choice) => `\`${choice}\``).join(", ");
  return type.range?.replace(/^from (.*) up$/, "$1 or more").replace(/^from /, "") ?? "";
}

/** Help is plain text. In a page, the flags that it names are code, and its other marks must stay text. */
function asMarkdown(text: string): string {
  return text.replace(/[<*]/g, "\\$&").replace(/(?<![\w`-])--[a-z][\w-]*/g, "`$&`");
}
