import { type Command, defineCommand } from "@llmkit/cli-kit";
import { compareCommandOptions } from "./options.js";

export const compareCommand: Command = defineCommand({
  name: "compare",
  describe: "Say whether a result is better, worse or the same as a baseline",
  options: compareCommandOptions,
  examples: {
    "old.json new.json": "Exit 1 on a regression, 3 if one could hide",
    "main/ branch/ --tolerance 2%": "Each file in a folder is one run",
    "a.json b.json --metric ttft_p99_ms": "Judge by one metric",
  },
  run: async (options, context) => (await import("./run.js")).compare(options, context),
});
