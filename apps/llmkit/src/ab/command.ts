import { abOptions } from "@llmkit/ab/option-table";
import { type Command, defineCommand } from "@llmkit/cli-kit";
import { gateFlags } from "../compare/options.js";

export const abCommand: Command = defineCommand({
  name: "ab",
  describe: "Run two commands in randomised pairs until it is clear whether the second is worse",
  options: { ...abOptions, ...gateFlags },
  examples: {
    "'./old-build' './new-build'": "Compare wall times",
    "'old/bench-expert --json' 'bench-expert --json'": "Compare two benchmarks' results",
    "./a.sh ./b.sh --max-time 15m --strict": "Exit 3 without a full verdict by then",
  },
  run: async (options, context) => (await import("./run.js")).ab(options, context),
});
