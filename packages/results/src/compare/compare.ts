// Compares two sets of runs. docs/compare.md gives the method for users. The steps are:
// 1. Pair the workloads of the two sides (match.ts).
// 2. For each pair, read the metrics (readings.ts) and check that both sides did the same work (work.ts).
// 3. Judge the metrics of all cases together, so that they share one risk of a false alarm (judge.ts).
// 4. Combine those verdicts with the failures, and list what could still hide a regression.
import type { ResultDocument, Warning } from "../document.js";
import { ResultError } from "../error.js";
import { migrate } from "../migrate.js";
import { warningsFrom } from "../warnings.js";
import { concludeCase, prepareCase } from "./compare-case.js";
import { differencesOf } from "./differences.js";
import { noiseDoubts } from "./gate.js";
import { combineVerdicts, judge } from "./judge.js";
import { matchWorkloads, whyUnmatched } from "./match.js";
import { type CompareOptions, checkCompareOptions, checkMetricNames, checkParamNames } from "./options.js";
import {
  addedCaseFailures,
  inheritedWarnings,
  routeFailures,
  runFailures,
  stoppedEarlyDoubts,
} from "./run-warnings.js";
import type { CaseComparison, Comparison, Doubt } from "./types.js";
import {
  casesOfBoth,
  independentRuns,
  isSearchTrial,
  mapSides,
  type RunDocuments,
  type Sides,
  type Workload,
  workloadsOf,
} from "./workloads.js";

/** One run, or a list of runs. A run that gave several documents is a list itself. */
export type ComparedRuns = ResultDocument | readonly (ResultDocument | readonly ResultDocument[])[];

type Labels = NonNullable<CompareOptions["labels"]>;

const DEFAULT_LABELS: Labels = { base: "base", new: "new" };
const MAX_LISTED_CASES = 10;

/** Judges `next` against `base`. A side is one run, whose repeats are the evidence, or several that count once each. */
export function compareResults(
  base: ComparedRuns,
  next: ComparedRuns,
  options: CompareOptions = {},
): { comparison: Comparison; warnings: Warning[] } {
  const { tolerance, confidence, metrics, ignoreParams = [] } = checkCompareOptions(options);
  const { paired = false, labels = DEFAULT_LABELS } = options;

  const runs = usableRuns(mapSides({ base, next }, runsOf), paired, labels);
  const documents = mapSides(runs, (side) => side.flat());
  const workloads = mapSides(runs, (side) => workloadsOf(side, ignoreParams));
  const { pairs, onlyInBase, onlyInNew } = matchWorkloads(workloads);
  const failures = [...runFailures(documents), ...routeFailures(documents)];
  const stops = [...stoppedEarlyDoubts(documents.base, "base"), ...stoppedEarlyDoubts(documents.next, "new")];
  if (pairs.length > 0) {
    checkMetricNames(metrics ?? [], pairs.flatMap(casesOfBoth));
    checkParamNames(ignoreParams, [...documents.base, ...documents.next]);
  } else if (failures.length === 0 && stops.length === 0) {
    throw nothingInCommon(workloads, labels);
  }

  // Two searches for the highest rate try different rates. Their answers are compared, so no trial is missed.
  const missing = onlyInBase.filter((workload) => !isSearchTrial(workload));
  const added = onlyInNew.filter((workload) => !isSearchTrial(workload));
  failures.push(...added.flatMap(addedCaseFailures));

  const prepared = pairs.map((pair) => prepareCase(pair, { metrics, paired, confidence }));
  const readings = prepared.flatMap((each) => (each.whyNotComparable ? [] : each.readings));
  judge(readings, { tolerance, confidence });
  const cases = prepared.map(concludeCase);
  const decidingCases = cases.filter(takesPartInVerdict);

  const coverageDoubts = warningsFrom({
    "case-missing": missing.length > 0 && `the new side lacks ${listNames(missing)}`,
    "no-baseline":
      added.length > 0 && `the base lacks ${listNames(added)}; measure it again with the new cases`,
    "nothing-compared":
      decidingCases.length === 0 && failures.length === 0 && "no deciding metric is on both sides",
  });
  const unchecked = [
    ...stops,
    ...coverageDoubts.map(toDoubt),
    ...prepared.flatMap(({ doubts }) => doubts.map(toDoubt)),
    ...cases.flatMap((each) => noiseDoubts(each, tolerance)),
  ];

  const verdicts = decidingCases.map(({ verdict }) => verdict);
  if (failures.length > 0) verdicts.push("worse");
  if (unchecked.length > 0) verdicts.push("cannot-tell");

  const comparison: Comparison = {
    verdict: combineVerdicts(verdicts),
    unchecked,
    tolerance,
    confidence,
    base: { label: labels.base, runIds: documents.base.map(({ runId }) => runId) },
    new: { label: labels.new, runIds: documents.next.map(({ runId }) => runId) },
    cases,
    onlyInBase: onlyInBase.map(({ name }) => name),
    onlyInNew: onlyInNew.map(({ name }) => name),
    environment: differencesOf(mapSides(documents, (side) => side.map(({ environment }) => environment))),
  };
  // The verdict sets a gate's exit code, so the warnings that the comparison adds to explain it are all notes.
  const warnings = [
    ...failures,
    ...coverageDoubts,
    ...prepared.flatMap(({ doubts, notes }) => [...doubts, ...notes]),
    ...inheritedWarnings(documents.base, "base"),
    ...inheritedWarnings(documents.next, "new"),
  ];
  return { comparison, warnings };
}

function runsOf(side: ComparedRuns): RunDocuments[] {
  const runs = "cases" in side ? [side] : side;
  return runs.map((run) => [run].flat().map(migrate));
}

function usableRuns(runs: Sides<RunDocuments[]>, paired: boolean, labels: Labels): Sides<RunDocuments[]> {
  const { base, next } = runs;
  if (!paired) return { base: independentRuns(base, labels.base), next: independentRuns(next, labels.new) };
  if (base.length !== next.length) {
    throw new ResultError("not-comparable", `${base.length} and ${next.length} runs do not make pairs`);
  }
  return runs;
}

function nothingInCommon({ base, next }: Sides<Workload[]>, labels: Labels): ResultError {
  const problem = "no case is on both sides";
  if (base.length === 0 || next.length === 0) {
    return new ResultError(
      "not-comparable",
      `${problem}: ${base.length === 0 ? labels.base : labels.new} has none`,
    );
  }
  const { cause, isAboutParams } = whyUnmatched(base[0], next);
  const option = isAboutParams ? "ignoreParams" : undefined;
  return new ResultError("not-comparable", `${problem}: ${cause}`, { option });
}

/** When the user chose the metrics, a case that has none of them is of no interest, unless it failed. */
function takesPartInVerdict({ verdict, metrics }: CaseComparison): boolean {
  return verdict !== "cannot-tell" || metrics.some(({ primary }) => primary);
}

function toDoubt({ severity: _severity, ...doubt }: Warning): Doubt {
  return doubt;
}

function listNames(workloads: readonly Workload[]): string {
  const names = workloads.slice(0, MAX_LISTED_CASES).map(({ name }) => name);
  return names.join("; ") + (workloads.length > MAX_LISTED_CASES ? " and more" : "");
}
