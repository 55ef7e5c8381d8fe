import { type CommandModule, runAsRank, runCommand, withExamples } from "@llmkit/cli-kit";
import { type Flags, flagGroups, flagNames, flags } from "./flags.js";

const usageCodes = ["invalid-option", "bad-dataset", "tokenizer-unavailable"];

const examples = {
  "--simulate --num-prompts 200": "Try it with no server",
  "--base-url URL --max-concurrency 1,8,64": "Throughput against latency",
  "--base-url URL --search-rate --ttft-ms 500": "The highest rate within a limit",
};

/** The `bench-serving` command, to mount in a yargs program. */
export const command: CommandModule = {
  command: "bench-serving",
  describe: "Benchmark an LLM server: time to first token, token rate and goodput",
  builder(yargs) {
    for (const [title, group] of Object.entries(flagGroups)) yargs.group(Object.keys(group), title);
    return withExamples(yargs, "bench-serving", examples).options(flags);
  },
  handler(parsed) {
    const args = parsed as unknown as Flags;
    // Loaded here, so that --help and sibling commands do not pay for the load package.
    return runCommand({ verbose: args.verbose, usageCodes, flagNames }, async (context) =>
      runAsRank("bench-serving", args, context, (await import("./measure.js")).measure),
    );
  },
};
