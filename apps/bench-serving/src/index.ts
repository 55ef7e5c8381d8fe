import { type CommandModule, runCommand } from "@llmkit/cli-kit";
import { type Flags, flagGroups, flagNames, flags } from "./flags.js";

const usageCodes = ["invalid-option", "bad-dataset", "tokenizer-unavailable"];

/** The `bench-serving` command, to mount in a yargs program. */
export const command: CommandModule = {
  command: "bench-serving",
  describe: "Benchmark an LLM server: time to first token, token rate and goodput",
  builder(yargs) {
    for (const [title, group] of Object.entries(flagGroups)) yargs.group(Object.keys(group), title);
    return yargs.options(flags);
  },
  handler(parsed) {
    const args = parsed as unknown as Flags;
    // Loaded here, so that --help and sibling commands do not pay for the load package.
    return runCommand({ verbose: args.verbose, usageCodes, flagNames }, async (context) =>
      (await import("./measure.js")).measure(args, context),
    );
  },
};
