import {
  type CommandContext,
  type CommandModule,
  runCommand,
  UsageError,
  withExamples,
} from "@llmkit/cli-kit";
import { acceptFlags, diffFlags, flagNames, initFlags, runFlags, runGroups } from "./flags.js";

type Actions = typeof import("./actions.js");

const usageCodes = ["invalid-option", "bad-suite", "bad-recording", "no-baseline", "unwritable", "busy"];

function handlerOf(name: keyof Actions): CommandModule["handler"] {
  return (args) =>
    runCommand({ verbose: args.verbose === true, usageCodes, flagNames }, async (context: CommandContext) => {
      if (name !== "capture" && args["--"]) throw new UsageError(`${name} takes nothing after --`);
      // Loaded here, so that --help and sibling commands do not pay for the capture package.
      return (await import("./actions.js"))[name](args as never, context);
    });
}

const folder = (describe: string) => ({ type: "string", describe }) as const;

const examples = {
  "init --model model.gguf": "Write capture.yaml",
  "--suite capture.yaml": "Record the baseline",
  "--suite capture.yaml --check": "Exit 1 on drift",
};

export const run = {
  command: "capture-experiments",
  describe: "Record an LLM server's behaviour, and catch drift in CI. Flags after -- go to the server",
  builder(yargs) {
    for (const [title, group] of Object.entries(runGroups)) yargs.group(Object.keys(group), title);
    // Or the subcommands would take these flags too, and ignore them.
    for (const [name, flag] of Object.entries(runFlags)) yargs.option(name, { ...flag, global: false });
    return withExamples(yargs, "capture-experiments", examples);
  },
  handler: handlerOf("capture"),
} satisfies CommandModule;

export const subcommands: CommandModule[] = [
  {
    command: "diff <recorded> <now>",
    describe: "Compare two recordings, with no server",
    builder: (yargs) =>
      yargs
        .positional("recorded", folder("The older folder"))
        .positional("now", folder("The newer folder"))
        .options(diffFlags),
    handler: handlerOf("diff"),
  },
  {
    command: "accept",
    describe: "Make the last recording the baseline",
    builder: acceptFlags,
    handler: handlerOf("accept"),
  },
  {
    command: "init [file]",
    describe: "Write a starter suite",
    builder: (yargs) => yargs.positional("file", folder("Default: capture.yaml")).options(initFlags),
    handler: handlerOf("init"),
  },
];
