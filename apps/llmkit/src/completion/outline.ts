import type { CommandModule } from "@llmkit/cli-kit";

/** A command's words, as completion needs them. */
export interface Outline {
  /** The subcommands that lead to it. */
  path: string[];
  subcommands: { name: string; describe: string }[];
  flags: { name: string; describe: string; takesValue: boolean; values: readonly string[] }[];
  /** What its positional arguments can be, where that is a closed list. */
  words: readonly string[];
}

interface Definition {
  type?: string;
  describe?: string;
  hidden?: boolean;
  values?: readonly string[];
  choices?: readonly string[];
}

/** Runs each builder against a stand-in for yargs, whose own completion runs our parsers on half-typed values. */
export function outlinesOf(command: CommandModule, path: string[] = []): Outline[] {
  const definitions: Record<string, Definition> = { help: { type: "boolean", describe: "Show help" } };
  const children: CommandModule[] = [];
  const words: string[] = [];
  const calls: Record<string | symbol, (first: never, second: never) => unknown> = {
    option: (name: string, definition: Definition) => Object.assign(definitions, { [name]: definition }),
    options: (all: object) => Object.assign(definitions, all),
    command: (given: CommandModule | CommandModule[]) => children.push(...[given].flat()),
    positional: (_: string, { choices = [] }: Definition) => words.push(...choices),
  };
  const recorder: object = new Proxy(calls, {
    get: (_, method) => (first: never, second: never) => {
      calls[method]?.(first, second);
      return recorder;
    },
  });
  if (typeof command.builder === "function") command.builder(recorder as never);
  else Object.assign(definitions, command.builder);

  const nameOf = (each: CommandModule): string => String(each.command).split(" ")[0];
  const flags = Object.entries(definitions)
    .filter(([, { hidden }]) => !hidden)
    .map(([name, { type, describe = "", values = [] }]) => ({
      name,
      describe,
      takesValue: type !== "boolean",
      values,
    }));
  const subcommands = children.map((each) => ({ name: nameOf(each), describe: each.describe || "" }));
  return [
    { path, subcommands, flags, words },
    ...children.flatMap((each) => outlinesOf(each, [...path, nameOf(each)])),
  ];
}
