import type { ResultDocument, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import { openCase } from "./compare-case.js";
import { differencesOf } from "./differences.js";
import { ResultError } from "../error.js";
import { countsFailures } from "./failures.js";
import { judge, overall } from "./judge.js";
import { matchWorkloads, whyUnmatched } from "./match.js";
import { inheritedWarnings, newRunFailures } from "./run-warnings.js";
import { casesOf, metricOf, separateRuns, type Workload, workloadsOf } from "./sides.js";
import type { Comparison } from "./types.js";

export interface CompareOptions {
  /** The largest change that counts as the same, from 0 to under 1. Default 0.05, which is 5%. */
  tolerance?: number;
  /** From 0.5 to 0.9999. Default 0.95. */
  confidence?: number;
  /** The metrics that decide, in place of the primary ones. Failures always count. */
  metrics?: readonly string[];
  /** Params that may differ between matched cases. */
  ignoreParams?: readonly string[];
  /** Takes `base[i]` and `next[i]` as a pair, and gives intervals that may be looked at after every pair. */
  paired?: boolean;
  /** Names for the two sides. */
  labels?: { base: string; new: string };
}

/** Judges `next` against `base`. A side is one run, whose repeats are the evidence, or several that count once each. */
export function compareResults(
  base: ResultDocument | readonly ResultDocument[],
  next: ResultDocument | readonly ResultDocument[],
  options: CompareOptions = {},
): { comparison: Comparison; warnings: Warning[] } {
  const { tolerance, confidence } = checkCompareOptions(options);
  const { metrics, ignoreParams = [], paired = false, labels = { base: "base", new: "new" } } = options;
  const [before, after] = [
    paired ? [base].flat() : separateRuns([base].flat(), labels.base),
    paired ? [next].flat() : separateRuns([next].flat(), labels.new),
  ];
  if (paired && before.length !== after.length)
    throw new ResultError("not-comparable", `${before.length} and ${after.length} runs do not make pairs`);
  const [baseWork, newWork] = [before, after].map((side) => workloadsOf(side, ignoreParams));
  const { pairs, onlyInBase, onlyInNew } = matchWorkloads(baseWork, newWork);
  const broken = newRunFailures(before, after);
  if (pairs.length === 0 && broken.length === 0) {
    const empty = (baseWork.length === 0 && labels.base) || (newWork.length === 0 && labels.new);
    const cause = empty ? `${empty} has none` : whyUnmatched(baseWork[0], newWork);
    throw new ResultError("not-comparable", `no case is on both sides: ${cause}`);
  }
  if (pairs.length > 0) checkNames(options, [...before, ...after], pairs.flat());

  const open = pairs.map((pair) => openCase(pair, { metrics, paired, confidence }));
  judge(
    open.flatMap(({ readings }) => readings),
    { tolerance, confidence },
  );
  const cases = open.map(({ close }) => close());
  // With chosen metrics, a case that has none of them is of no interest, unless it failed.
  const deciding = cases.filter(
    (each) => each.verdict !== "cannot-tell" || each.metrics.some(({ primary }) => primary),
  );
  const doubted = open.some(({ warnings }) => warnings.some(({ code }) => code !== "params-unconfirmed"));
  const names = (workloads: Workload[]): string[] => workloads.map(({ name }) => name);
  const stopped = [...before, ...after].some(({ error }) => error);
  const comparison: Comparison = {
    verdict: overall([
      ...deciding.map(({ verdict }) => verdict),
      broken.length > 0 ? "worse" : undefined,
      onlyInBase.length > 0 || stopped || doubted ? "cannot-tell" : undefined,
    ]),
    ...{ tolerance, confidence },
    base: { label: labels.base, runIds: before.map(({ runId }) => runId) },
    new: { label: labels.new, runIds: after.map(({ runId }) => runId) },
    ...{ cases, onlyInBase: names(onlyInBase), onlyInNew: names(onlyInNew) },
    environment: differencesOf(
      before.map(({ environment }) => environment),
      after.map(({ environment }) => environment),
    ),
  };
  const missing = onlyInBase.length > 0 && `the new side lacks ${names(onlyInBase).slice(0, 10).join("; ")}`;
  const warnings = [
    ...broken,
    ...warningsFrom({ "case-missing": missing && missing + (onlyInBase.length > 10 ? " and more" : "") }),
    ...open.flatMap((each) => each.warnings),
    ...inheritedWarnings(before, "base"),
    ...inheritedWarnings(after, "new"),
  ];
  return { comparison, warnings };
}

/** Fills in the defaults, and throws on a value out of range. */
export function checkCompareOptions({ tolerance = 0.05, confidence = 0.95 }: CompareOptions): {
  tolerance: number;
  confidence: number;
} {
  if (!(tolerance >= 0 && tolerance < 1)) throw optionError("tolerance", "must be from 0% to under 100%");
  if (!(confidence >= 0.5 && confidence <= 0.9999))
    throw optionError("confidence", "must be from 50% to 99.99%");
  return { tolerance, confidence };
}

/** A mistyped name would otherwise make a gate that cannot fail. */
function checkNames(options: CompareOptions, documents: ResultDocument[], matched: Workload[]): void {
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
  return new ResultError("invalid-option", `${option} ${problem}`, { option });
}
