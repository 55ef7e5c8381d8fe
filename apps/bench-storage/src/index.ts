import { type Command, defineCommand } from "@llmkit/cli-kit";
import { flags } from "./flags.js";

/** The `bench-storage` command, to mount in a yargs program. */
export const command: Command = defineCommand({
  name: "bench-storage",
  describe: "Benchmark KV-cache page I/O on 3FS or any file system, with every page verified",
  options: flags,
  examples: {
    "--path /mnt/kv": "Measure a mount",
    "--path /mnt/kv --preset sglang-file": "Use it as SGLang's file backend does",
    "--model Qwen/Qwen3-32B --tokens-per-page 64": "With a model's page size",
    "--preset lmcache --model Qwen/Qwen3-32B --trace trace.jsonl": "Find how fast a trace can be served",
  },
  // The library is loaded only now, so that --help and the other commands do not wait for it.
  run: async (options, context) => (await import("./measure.js")).measure(options, context),
});
