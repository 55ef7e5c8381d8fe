import { type Command, defineCommand, resultFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { estimateOptions } from "@llmkit/sizing/option-table";

export const estimateCommand: Command = defineCommand({
  name: "estimate",
  describe: "Estimate a model's latency and throughput on given GPUs, with no GPU",
  options: { ...estimateOptions, ...inGroup("Output:", resultFlags) },
  examples: {
    "--model Qwen/Qwen3-32B --gpu h200 --isl 3000 --osl 300 --concurrency 32": "Estimate one load",
    "--model ./qwen --gpu h200 --isl 3000 --osl 300 --concurrency 8,64 --calibrate run.json":
      "Correct it with measurements",
  },
  run: async (options, context) => (await import("./run.js")).estimate(options, context),
});
