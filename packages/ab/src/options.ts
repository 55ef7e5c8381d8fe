import { randomInt } from "node:crypto";
import {
  type CompareOptions,
  type Comparison,
  checkCompareOptions,
  type ResultDocument,
} from "@llmkit/results";
import { AbError } from "./error.js";

export type Side = "base" | "new";

/** Measures once, with one benchmark or several. `pair` counts from 1, and warm-ups are pair 0. */
export type AbRun = (run: {
  pair: number;
  signal: AbortSignal;
}) => Promise<ResultDocument | ResultDocument[]>;

export interface AbOptions extends Omit<CompareOptions, "paired"> {
  /**
   * A shell command, or a function. A command's result is what it saves as `{output}`; or else the results of the
   * llmkit benchmarks that it runs and the one that it prints; or else its wall time. `{pair}` stands for the pair's
   * number.
   */
  base: string | AbRun;
  new: string | AbRun;
  /** Where commands run. Default: the current folder. */
  cwd?: string;
  /** Default 20. */
  maxPairs?: number;
  /** For everything, warm-ups included. Default: no limit. */
  maxTimeMs?: number;
  /** For one command, which has then failed. Default: no limit. */
  timeoutMs?: number;
  /** Pairs to run first and not count. Default 1. */
  warmup?: number;
  /** Fixes the order. Default: random, and recorded. */
  seed?: number;
  signal?: AbortSignal;
  /** After each pair that counts. */
  onProgress?(progress: AbProgress): void;
}

export interface AbProgress {
  pairs: number;
  maxPairs: number;
  comparison: Comparison;
}

export interface AbPair {
  first: "base" | "new";
  startedAt: string;
  durationS: number;
}

/** `comparison` is absent if no pair ended. */
export interface AbResult extends ResultDocument {
  ab: { seed: number; stoppedBy: "verdict" | "max-pairs" | "max-time" | "error"; pairs: AbPair[] };
}

const MOST_PAIRS = 1000;
// What a timer can hold.
const LONGEST_MS = 2 ** 31 - 1;

export function settingsOf(options: AbOptions): { maxPairs: number; warmup: number; seed: number } {
  const { maxPairs = 20, warmup = 1, seed = randomInt(2 ** 31), maxTimeMs = 1, timeoutMs = 1 } = options;
  checkCompareOptions(options);
  const ranges: [string, number, number, number][] = [
    // No interval is finite with fewer, so that the gate could not fail.
    ["maxPairs", maxPairs, 4, MOST_PAIRS],
    ["warmup", warmup, 0, MOST_PAIRS],
    ["seed", seed, 0, 2 ** 32 - 1],
    ["maxTimeMs", maxTimeMs, 1, LONGEST_MS],
    ["timeoutMs", timeoutMs, 1, LONGEST_MS],
  ];
  for (const [option, value, least, most] of ranges) {
    if (!Number.isInteger(value) || value < least || value > most)
      throw new AbError("invalid-option", `${option} must be from ${least} to ${most}, got ${value}`, {
        option,
      });
  }
  for (const side of ["base", "new"] as const) {
    const given = options[side];
    if (typeof given !== "function" && (typeof given !== "string" || given.trim() === ""))
      throw new AbError("invalid-option", `the ${side} command is empty`);
  }
  return { maxPairs, warmup, seed };
}
