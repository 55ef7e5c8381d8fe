import { type Command, defineCommand } from "@llmkit/cli-kit";
import { mergeCommandOptions } from "./options.js";

export const mergeCommand: Command = defineCommand({
  name: "merge",
  describe: "Join the ranks of one run into one result, and name the slow ones",
  options: mergeCommandOptions,
  examples: {
    "ranks/ -o run.json": "Save a result for compare and report",
    "ranks/ --fail-on-slow": "Exit 1 if a node is slow",
  },
  run: async (options, context) => (await import("./run.js")).merge(options, context),
});
