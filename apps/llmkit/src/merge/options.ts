import { type GivenOptions, resultFlags } from "@llmkit/cli-kit";
import { option, path, toggle, wordsOf } from "@llmkit/core";
import { mergeOptions } from "@llmkit/results/option-table";

export const mergeCommandOptions = {
  files: option({
    type: wordsOf(path),
    help: "Each rank's result, or the folder that holds them",
    isPositional: true,
    isRequired: true,
  }),
  ...mergeOptions,
  failOnSlow: option({ type: toggle, help: "Exit 1 if a rank is slow" }),
  ...resultFlags,
  output: { ...resultFlags.output, aliases: ["o"] },
};

export type MergeCommandOptions = GivenOptions<typeof mergeCommandOptions>;
