import { flag, type InferredOptionTypes, integer, seconds } from "@llmkit/cli-kit";
import { compareFlagNames, compareFlags } from "../compare/flags.js";

export const abFlags = {
  "max-pairs": flag("max-pairs", integer, "Stop after this many pairs", 20),
  "max-time": flag("max-time", seconds, "Stop after this long, such as 10m"),
  timeout: flag("timeout", seconds, "A command that runs longer has failed"),
  warmup: flag("warmup", integer, "Pairs to run first and not count", 1),
  seed: flag("seed", integer, "Fixes the order", "random"),
  ...compareFlags,
} as const;

export type AbFlags = InferredOptionTypes<typeof abFlags> & { base: string; new: string };

export const abFlagNames = { ...compareFlagNames, maxTimeMs: "max-time", timeoutMs: "timeout" };
