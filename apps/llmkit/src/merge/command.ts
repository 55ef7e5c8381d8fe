import { type CommandModule, runCommand } from "@llmkit/cli-kit";
import { type MergeFlags, mergeFlags } from "./flags.js";

const usageCodes = ["invalid-option", "unreadable", "invalid-result", "newer-format", "not-mergeable"];

export const mergeCommand: CommandModule = {
  command: "merge <files..>",
  describe: "Join the ranks of one run into one result, and name the slow ones",
  builder: (yargs) =>
    yargs
      .positional("files", { type: "string", describe: "Each rank's result, or their folder" })
      .options(mergeFlags)
      .example("$0 merge ranks/ -o run.json", "Save a result for compare and report")
      .example("$0 merge ranks/ --fail-on-slow", "Exit 1 if a node is slow"),
  handler(parsed) {
    const args = parsed as unknown as MergeFlags;
    return runCommand({ verbose: args.verbose, usageCodes }, async (context) =>
      (await import("./run.js")).merge(args, context),
    );
  },
};
