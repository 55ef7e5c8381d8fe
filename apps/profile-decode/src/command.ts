import { type Command, defineCommand, resultFlags, toolFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { profileOptions, sizingOptions } from "@llmkit/profiler/option-table";

// Each command loads its code only when it runs, so that --help does not wait for the profiler package.
const planCommand = defineCommand({
  name: "plan",
  describe: "Size a deployment for a load and its latency targets, from a profile",
  options: {
    ...sizingOptions,
    ...resultFlags,
    strict: { ...resultFlags.strict, help: "Exit 3 when the profile is doubtful, or the load is outside it" },
  },
  run: async (options, context) => (await import("./plan.js")).plan(options, context),
});

/** The `profile-decode` command, to mount in a yargs program. */
export const command: Command = defineCommand({
  name: "profile-decode",
  describe: "Measure or estimate a deployment's latency over context length and concurrency",
  examples: {
    "--base-url URL --num-gpus 2 --sweep both": "Measure a server",
    "--method roofline --model Qwen/Qwen3-32B --gpu h200 --sweep both": "Estimate, with no GPU",
    "plan --request-rate 50 --isl 3000 --osl 300 --ttft-ms 500 --itl-ms 20": "Size a deployment",
  },
  options: {
    ...profileOptions,
    ...inGroup("Run:", {
      ...toolFlags,
      dryRun: { ...toolFlags.dryRun, help: "List the points and their expected time, and measure nothing" },
      strict: { ...toolFlags.strict, help: "Exit 3 when the profile keeps a warning" },
    }),
  },
  subcommands: [planCommand],
  run: async (options, context) => (await import("./sweep.js")).sweep(options, context),
});
