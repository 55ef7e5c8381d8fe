import { type Command, defineCommand, resultFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { searchOptions } from "@llmkit/sizing/option-table";

export const sizeCommand: Command = defineCommand({
  name: "size",
  describe: "Find the cheapest GPUs, count and layout for a load, with no GPU",
  options: { ...searchOptions, ...inGroup("Output:", resultFlags) },
  examples: {
    "--model Qwen/Qwen3-32B --request-rate 50 --isl 3000 --osl 300 --ttft-ms 1000 --itl-ms 30":
      "Find the fewest GPUs",
    "--model ./qwen --trace day.jsonl --ttft-ms 1000 --itl-ms 30 --price h100=2.5,h200=3.2":
      "Find the lowest cost for a trace",
  },
  run: async (options, context) => (await import("./run.js")).size(options, context),
});
