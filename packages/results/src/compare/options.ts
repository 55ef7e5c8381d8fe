import { type CheckedOptions, checkOptions, type OptionsOf } from "@llmkit/core";
import type { Case, ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { metricOf } from "../metric-values.js";
import { compareOptions } from "../option-table.js";
import { countsFailures } from "./failures.js";

/** `tolerance` and `confidence` are shares: 0.05 is 5%. */
export interface CompareOptions extends OptionsOf<typeof compareOptions> {
  /** Takes `base[i]` and `next[i]` as a pair, and gives intervals that may be looked at after every pair. */
  paired?: boolean;
  /** Names for the two sides. */
  labels?: { base: string; new: string };
}

/** Fills in the defaults, and throws on a value out of range. */
export function checkCompareOptions(options: CompareOptions): CheckedOptions<typeof compareOptions> {
  return checkOptions(compareOptions, options, ResultError);
}

/** Refuses a metric that cannot be judged. A mistyped name would otherwise make a gate that cannot fail. */
export function checkMetricNames(names: readonly string[], matchedCases: readonly Case[]): void {
  for (const name of names) {
    const metric = matchedCases.map((each) => metricOf(each, name)).find((found) => found !== undefined);
    if (metric?.better) continue;
    const fault = metric ? "has no better direction" : "no case has";
    const choices = [...new Set(matchedCases.flatMap(namesOfJudgedMetrics))].join(", ");
    throw ResultError.invalidOption("metrics", `is ${name}, which ${fault}; there are ${choices}`);
  }
}

function namesOfJudgedMetrics({ metrics }: Case): string[] {
  return Object.keys(metrics).filter((name) => metrics[name].better && !countsFailures(metrics[name]));
}

export function checkParamNames(names: readonly string[], documents: readonly ResultDocument[]): void {
  const cases = documents.flatMap((document) => document.cases);
  const known = new Set(cases.flatMap(({ params }) => Object.keys(params)));
  const unknown = names.find((name) => !known.has(name));
  if (!unknown) return;
  const choices = [...known].join(", ");
  throw ResultError.invalidOption("ignoreParams", `is ${unknown}, which no case has; there are ${choices}`);
}
