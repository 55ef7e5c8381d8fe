// Lists what the completion scripts offer. yargs' own completion would run our parsers on half-typed values.
import type { Command, Flag } from "@llmkit/cli-kit";

export interface FlagOutline {
  name: string;
  describe: string;
  takesValue: boolean;
  /** What the value can be, where that is a closed list. */
  values: readonly string[];
}

/** A command's words, as completion needs them. */
export interface Outline {
  /** The subcommands that lead to it. */
  path: string[];
  subcommands: readonly { name: string; describe: string }[];
  flags: FlagOutline[];
  /** What its positional arguments can be, where that is a closed list. */
  words: readonly string[];
}

const HELP_FLAG: FlagOutline = { name: "help", describe: "Show help", takesValue: false, values: [] };

/** The outline of a command, and then those of all the commands below it. */
export function outlinesOf({ flags, subcommands }: Command, path: string[] = []): Outline[] {
  const named = flags.filter(({ name, option }) => name !== "--" && !option.isPositional && !option.isHidden);
  const positionals = flags.filter(({ option }) => option.isPositional);
  const outline: Outline = {
    path,
    subcommands,
    flags: [HELP_FLAG, ...named.map(outlineOfFlag)],
    words: positionals.flatMap(({ option }) => option.type.choices ?? []),
  };
  return [outline, ...subcommands.flatMap((each) => outlinesOf(each, [...path, each.name]))];
}

function outlineOfFlag({ name, option }: Flag): FlagOutline {
  return {
    name,
    describe: option.help,
    takesValue: option.type.placeholder !== undefined,
    values: option.type.choices ?? [],
  };
}
