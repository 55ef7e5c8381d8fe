import type { ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { countsFailures } from "./failures.js";
import { casesOf, metricOf, type Workload } from "./sides.js";

export interface CompareOptions {
  /** The largest change that counts as the same, from 0 to under 1. Default 0.05, which is 5%. */
  tolerance?: number;
  /** From 0.5 to 0.9999. Default 0.95. */
  confidence?: number;
  /** The metrics that decide, in place of the primary ones, the tails and goodput. Failures always count. */
  metrics?: readonly string[];
  /** Params that may differ between matched cases. */
  ignoreParams?: readonly string[];
  /** Takes `base[i]` and `next[i]` as a pair, and gives intervals that may be looked at after every pair. */
  paired?: boolean;
  /** Names for the two sides. */
  labels?: { base: string; new: string };
}

/** Fills in the defaults, and throws on a value out of range. */
export function checkCompareOptions({ tolerance = 0.05, confidence = 0.95, metrics }: CompareOptions): {
  tolerance: number;
  confidence: number;
} {
  if (!(tolerance >= 0 && tolerance < 1)) throw optionError("tolerance", "must be from 0% to under 100%");
  if (!(confidence >= 0.5 && confidence <= 0.9999))
    throw optionError("confidence", "must be from 50% to 99.99%");
  if (metrics?.length === 0) throw optionError("metrics", "must name at least one metric");
  return { tolerance, confidence };
}

/** A mistyped name would otherwise make a gate that cannot fail. */
export function checkNames(options: CompareOptions, documents: ResultDocument[], matched: Workload[]): void {
  const cases = matched.flatMap(casesOf);
  for (const name of options.metrics ?? []) {
    const metric = cases.map((each) => metricOf(each, name)).find(Boolean);
    if (metric?.better) continue;
    const usable = cases.flatMap(({ metrics }) =>
      Object.keys(metrics).filter((key) => metrics[key].better && !countsFailures(metrics[key])),
    );
    const problem = metric ? "has no better direction" : "no case has";
    throw optionError(
      "metrics",
      `is ${name}, which ${problem}; there are ${[...new Set(usable)].join(", ")}`,
    );
  }
  const params = new Set(documents.flatMap((each) => each.cases.flatMap((one) => Object.keys(one.params))));
  const unknown = options.ignoreParams?.find((name) => !params.has(name));
  if (unknown)
    throw optionError(
      "ignoreParams",
      `is ${unknown}, which no case has; there are ${[...params].join(", ")}`,
    );
}

function optionError(option: keyof CompareOptions, problem: string): ResultError {
  return ResultError.invalidOption(option, problem);
}
