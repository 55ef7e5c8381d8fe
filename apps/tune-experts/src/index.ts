import { type CommandModule, runCommand, withExamples } from "@llmkit/cli-kit";
import { type Flags, flagNames, flags, groups } from "./flags.js";

const usageCodes = [
  "invalid-option",
  "bad-model",
  "dense-model",
  "engine-missing",
  "unwritable",
  "busy",
  "bad-state",
];

const examples = {
  "--simulate": "The whole flow, with no GPU",
  "--engine llama-server --model model.gguf": "Search, and print the command",
  "--model /models/V3 --gpu h200 --dry-run": "Only the estimate",
};

/** The `tune-experts` command, to mount in a yargs program. */
export const command: CommandModule = {
  command: "tune-experts",
  describe: "Find the most MoE experts that really fit on the GPU. Flags after -- go to the server",
  builder(yargs) {
    for (const [title, group] of Object.entries(groups)) yargs.group(Object.keys(group), title);
    return withExamples(yargs, "tune-experts", examples).options(flags);
  },
  handler(parsed) {
    const args = parsed as unknown as Flags;
    // Loaded here, so that --help and sibling commands do not pay for the tuner package.
    return runCommand({ verbose: args.verbose, usageCodes, flagNames }, async (context) =>
      (await import("./tune.js")).tune(args, context),
    );
  },
};
