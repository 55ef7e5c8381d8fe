import { type GivenOptions, resultFlags } from "@llmkit/cli-kit";
import { option, text, toggle } from "@llmkit/core";
import { compareOptions } from "@llmkit/results/option-table";

/** The flags of `compare` and `ab` that say how the verdict is shown. */
export const gateFlags = {
  all: option({
    type: toggle,
    help: "Also show the metrics that do not decide, and every difference in settings and environment",
  }),
  ...resultFlags,
  strict: {
    ...resultFlags.strict,
    help: "Exit 3 without a full verdict, even if a 25% regression is ruled out",
  },
};

export type GateFlags = GivenOptions<typeof gateFlags>;

// The verdict names each side as the user typed it, so the path is not made absolute while it is parsed.
const typedPath = { ...text, placeholder: "path" };

export const compareCommandOptions = {
  base: option({
    type: typedPath,
    help: "The baseline: a result, a folder of runs, or SGLang's, vLLM's, aiperf's or fio's JSON",
    isPositional: true,
    isRequired: true,
  }),
  new: option({
    type: typedPath,
    help: "The result or folder to judge against the baseline",
    isPositional: true,
    isRequired: true,
  }),
  ...compareOptions,
  ...gateFlags,
};

export type CompareCommandOptions = GivenOptions<typeof compareCommandOptions>;
