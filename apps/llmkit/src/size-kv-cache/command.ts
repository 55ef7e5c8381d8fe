import { type Command, defineCommand, resultFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { kvCacheOptions } from "@llmkit/sizing/kv-cache/option-table";

export const sizeKvCacheCommand: Command = defineCommand({
  name: "size-kv-cache",
  describe: "Say what a KV cache of each size would serve, and whether offloading pays",
  options: { ...kvCacheOptions, ...inGroup("Output:", resultFlags) },
  examples: {
    "--trace day.jsonl --model Qwen/Qwen3-32B": "The hit rate at every size",
    "--trace day.jsonl --model Qwen/Qwen3-32B --capacity 256G,4T": "The hit rate at two sizes",
    "--trace day.jsonl --model Qwen/Qwen3-32B --gpu h200 --host-memory 1T --path /mnt/kv":
      "Judge host memory, and a disk that is measured now",
  },
  run: async (options, context) => (await import("./run.js")).run(options, context),
});
