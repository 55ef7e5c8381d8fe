import { type CommandModule, runCommand } from "@llmkit/cli-kit";
import { type CompareFlags, compareFlagNames, compareFlags } from "./flags.js";

const usageCodes = ["invalid-option", "unreadable", "invalid-result", "newer-format", "not-comparable"];

export const compareCommand: CommandModule = {
  command: "compare <base> <new>",
  describe: "Say whether a result is better, worse or the same as a baseline",
  builder: (yargs) =>
    yargs
      .positional("base", {
        type: "string",
        describe: "A result, or a folder of runs; also SGLang's, vLLM's, aiperf's or fio's JSON",
      })
      .positional("new", { type: "string", describe: "The one to judge" })
      .options(compareFlags)
      .example("$0 compare old.json new.json", "Exit 1 on a regression, 3 if one could hide")
      .example("$0 compare main/ branch/ --tolerance 2%", "Each file in a folder is one run")
      .example("$0 compare a.json b.json --metric ttft_p99_ms", "Judge by one metric"),
  handler(parsed) {
    const args = parsed as unknown as CompareFlags & { base: string; new: string };
    return runCommand({ verbose: args.verbose, usageCodes, flagNames: compareFlagNames }, async (context) =>
      (await import("./run.js")).compare(args, context),
    );
  },
};
