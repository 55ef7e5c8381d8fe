import { type CommandModule, runCommand } from "@llmkit/cli-kit";
import { type AbFlags, abFlagNames, abFlags } from "./flags.js";

const usageCodes = ["invalid-option", "not-runnable", "bad-result", "not-comparable"];

export const abCommand: CommandModule = {
  command: "ab <base> <new>",
  describe: "Run two commands in randomised pairs until it is clear whether the second is worse",
  builder: (yargs) =>
    yargs
      .positional("base", {
        type: "string",
        describe: "A shell command in quotes. Judged by its benchmark's result, or else by its time",
      })
      .positional("new", {
        type: "string",
        describe: "The one to judge. In both, {pair} is the pair's number",
      })
      .options(abFlags)
      .example("$0 ab './old-build' './new-build'", "Compare wall times")
      .example("$0 ab 'old/bench-expert --json' 'bench-expert --json'", "Compare two benchmarks' results")
      .example("$0 ab ./a.sh ./b.sh --max-time 15m --strict", "Exit 3 without a full verdict by then"),
  handler(parsed) {
    const args = parsed as unknown as AbFlags;
    return runCommand({ verbose: args.verbose, usageCodes, flagNames: abFlagNames }, async (context) =>
      (await import("./run.js")).ab(args, context),
    );
  },
};
