import { type Command, defineCommand, withRanks } from "@llmkit/cli-kit";
import { commandOptions } from "./flags.js";

/** The `bench-serving` command, to mount in a yargs program. */
export const command: Command = defineCommand({
  name: "bench-serving",
  describe: "Benchmark an LLM server: time to first token, token rate and goodput",
  examples: {
    "--simulate --num-prompts 200": "Try it with no server",
    "--base-url URL --max-concurrency 1,8,64": "Throughput against latency",
    "--base-url URL --search-rate --ttft-ms 500": "The highest rate within a limit",
  },
  options: commandOptions,
  async run(options, context) {
    const { measure } = await import("./measure.js");
    return withRanks("bench-serving", options, context, (rankedContext) => measure(options, rankedContext));
  },
});
