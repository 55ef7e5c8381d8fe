import { type Command, defineCommand } from "@llmkit/cli-kit";
import { tuneServingFlags } from "./flags.js";

export const tuneServingCommand: Command = defineCommand({
  name: "tune-serving",
  describe:
    "Find the server flags that serve a load best, and prove the gain. Flags after -- go to the server",
  options: tuneServingFlags,
  examples: {
    "--simulate": "The whole flow, with no server",
    "--engine vllm --model Qwen/Qwen3-8B --max-concurrency 128 --vary max-num-seqs=32..256x2":
      "The most goodput",
    "--engine sglang --model Qwen/Qwen3-8B --search-rate --max-time 2h":
      "The highest rate, in the engine's own space",
    "--vary WORKERS=1..4 --request-rate 5 -- ./serve.sh {port}": "Any command",
  },
  run: async (options, context) => (await import("./run.js")).runTuneServing(options, context),
});
