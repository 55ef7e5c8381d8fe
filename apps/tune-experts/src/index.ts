import { type Command, defineCommand } from "@llmkit/cli-kit";
import { commandOptions } from "./options.js";

/** The `tune-experts` command, to mount in a yargs program. */
export const command: Command = defineCommand({
  name: "tune-experts",
  describe: "Find the most MoE experts that really fit on the GPU. Flags after -- go to the server",
  examples: {
    "--simulate": "The whole flow, with no GPU",
    "--engine llama-server --model model.gguf": "Search, and print the command",
    "--model /models/V3 --gpu h200 --dry-run": "Only the estimate",
  },
  options: commandOptions,
  run: async (options, context) => (await import("./tune.js")).tune(options, context),
});
