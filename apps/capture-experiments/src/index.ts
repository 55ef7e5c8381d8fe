import { type CommandContext, type CommandModule, runCommand } from "@llmkit/cli-kit";
import { acceptFlags, diffFlags, flagNames, initFlags, runFlags, runGroups } from "./flags.js";

type Actions = typeof import("./actions.js");

const usageCodes = ["invalid-option", "bad-suite", "bad-recording", "no-baseline", "unwritable", "busy"];

function handlerOf(name: keyof Actions): CommandModule["handler"] {
  return (args) =>
    runCommand({ verbose: args.verbose === true, usageCodes, flagNames }, async (context: CommandContext) =>
      // Loaded here, so that --help and sibling commands do not pay for the capture package.
      (await import("./actions.js"))[name](args as never, context),
    );
}

const local = <Flags extends object>(flags: Flags): Flags =>
  Object.fromEntries(
    Object.entries(flags).map(([name, flag]) => [name, { ...flag, global: false }]),
  ) as Flags;

/** The `capture-experiments` command, to mount in a yargs program. */
export const command: CommandModule = {
  command: "capture-experiments",
  describe: "Record an LLM server's behaviour, and catch drift in CI. Flags after -- go to the server",
  builder(yargs) {
    for (const [title, group] of Object.entries(runGroups)) yargs.group(Object.keys(group), title);
    const folder = (describe: string) => ({ type: "string", describe }) as const;
    return yargs
      .options(local(runFlags))
      .command(
        "diff <recorded> <now>",
        "Compare two recordings, with no server",
        (sub) =>
          sub
            .positional("recorded", folder("The older folder"))
            .positional("now", folder("The newer folder"))
            .options(diffFlags),
        handlerOf("diff"),
      )
      .command(
        "accept",
        "Make the last check's recording the baseline",
        (sub) => sub.options(acceptFlags),
        handlerOf("accept"),
      )
      .command(
        "init [file]",
        "Write a starter suite",
        (sub) => sub.positional("file", folder("Default: capture.yaml")).options(initFlags),
        handlerOf("init"),
      );
  },
  handler: handlerOf("capture"),
};
