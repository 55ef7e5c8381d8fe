import { flag, type InferredOptionTypes, sharedFlags, toggle } from "@llmkit/cli-kit";
import { percent } from "../compare/flags.js";

export const mergeFlags = {
  output: { ...sharedFlags.output, alias: "o" },
  tolerance: flag("tolerance", percent, "How much slower than the typical rank one may be", "20%"),
  "fail-on-slow": toggle("Exit 1 if a rank is slow"),
  json: sharedFlags.json,
  strict: sharedFlags.strict,
  verbose: sharedFlags.verbose,
} as const;

export type MergeFlags = InferredOptionTypes<typeof mergeFlags> & { files: string[] };
