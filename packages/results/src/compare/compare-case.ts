// Compares one workload, in two steps. `prepareCase` reads its metrics and finds what stands in the way of comparing
// them. The metrics of all cases are then judged together, and `concludeCase` gives the case its verdict.
import { withoutUndefined } from "@llmkit/core";
import type { Case, Warning } from "../document.js";
import { concerningCase, warningsFrom } from "../warnings.js";
import { differencesOf } from "./differences.js";
import { compareFailures, type FailureComparison, mostlyFailed } from "./failures.js";
import { countsInVerdict } from "./gate.js";
import { combineVerdicts } from "./judge.js";
import { unconfirmedParams } from "./match.js";
import { type Reading, type ReadingOptions, readMetrics } from "./readings.js";
import type { CaseComparison, MetricComparison, WorkDifference } from "./types.js";
import { seedDifferences, workDifferences } from "./work.js";
import {
  caseRunsOf,
  casesOf,
  casesOfBoth,
  isSearchTrial,
  mapSides,
  type Sides,
  type Workload,
} from "./workloads.js";

export interface PreparedCase extends FailureComparison {
  workloads: Sides<Workload>;
  readings: Reading[];
  sources: CaseComparison["sources"];
  differentWork: WorkDifference[];
  /** Present where the two sides' speeds say nothing about each other, so that they must not be judged. */
  whyNotComparable?: string;
  /** What keeps the case from being checked, however small its noise is. */
  doubts: Warning[];
  /** What else a reader should know. */
  notes: Warning[];
}

export function prepareCase(
  workloads: Sides<Workload>,
  options: ReadingOptions & { confidence: number },
): PreparedCase {
  const cases = mapSides(workloads, casesOf);
  const { readings, oneSidedMetrics, metricsWithOtherUnit, limitsDiffer } = readMetrics(workloads, options);
  const sources = { base: sourcesOf(cases.base), new: sourcesOf(cases.next) };
  const sourcesDiffer = sources.base !== sources.new;
  const differentWork = findDifferentWork(workloads, options.paired);

  const { failures, failuresMayHaveRisen } = compareFailures(cases, options.confidence);
  // A search overloads the server on purpose, so a trial in which most or all requests failed is no fault.
  const mayFail = isSearchTrial(workloads.next);
  if (mayFail) delete failures?.all;

  const wasCutShort = casesOfBoth(workloads).some(({ complete }) => !complete);
  const doubts = [
    ...differentWork.map(({ message }): Warning => ({ code: "different-work", severity: "note", message })),
    ...warningsFrom({
      unlike:
        sourcesDiffer &&
        `the base is ${sources.base} and the new one is ${sources.new}, so no verdict is given`,
      incomplete: wasCutShort && "it was cut short; whole repeats are used",
      "metric-missing": oneSidedMetrics.length > 0 && `only one side has ${oneSidedMetrics.join(", ")}`,
      "unit-differs":
        metricsWithOtherUnit.length > 0 && `the unit of ${metricsWithOtherUnit.join(", ")} differs`,
      "mostly-failed": !mayFail && mostlyFailed(cases.next) && "more failed than succeeded on the new side",
    }),
  ];
  const unconfirmed = unconfirmedParams(workloads);
  const notes = warningsFrom({
    "more-failures": failuresMayHaveRisen && "a larger share failed than in the base, which could be chance",
    "limits-differ": limitsDiffer && "goodput is left out, because the two sides have different limits",
    "params-unconfirmed": unconfirmed.length > 0 && `only one side records ${unconfirmed.join(", ")}`,
  });

  let whyNotComparable: string | undefined;
  if (sourcesDiffer) whyNotComparable = `${sources.base} against ${sources.new}`;
  else if (differentWork.length > 0) whyNotComparable = "different work";

  return {
    workloads,
    readings,
    sources,
    differentWork,
    whyNotComparable,
    failures,
    failuresMayHaveRisen,
    doubts: concerningCase(workloads.next.name, doubts),
    notes: concerningCase(workloads.next.name, notes),
  };
}

function sourcesOf(cases: readonly Case[]): string {
  return [...new Set(cases.map(({ source }) => source))].join(" and ");
}

function findDifferentWork(workloads: Sides<Workload>, paired: boolean): WorkDifference[] {
  const runs = mapSides(workloads, caseRunsOf);
  const differences = workDifferences(runs.base, runs.next, { paired });
  return differences.length > 0 ? differences : seedDifferences(runs);
}

/** Call this once the case's readings are judged. */
export function concludeCase(prepared: PreparedCase): CaseComparison {
  const { workloads, failures, differentWork, whyNotComparable } = prepared;
  const metrics = prepared.readings
    .toSorted((a, b) => listingOrderOf(a) - listingOrderOf(b))
    .map(({ row }) => (whyNotComparable ? withoutChange(row, whyNotComparable) : row));

  const verdicts = metrics.filter(countsInVerdict).map(({ verdict }) => verdict);
  const repliesAreCutShort = differentWork.some(({ kind }) => kind === "truncated");
  if (failures?.isNew || failures?.all || repliesAreCutShort) verdicts.push("worse");
  if (prepared.doubts.length > 0 || prepared.failuresMayHaveRisen) verdicts.push("cannot-tell");

  const settings = mapSides(workloads, (workload) => casesOf(workload).map((each) => each.settings));
  return withoutUndefined({
    tool: workloads.next.tool,
    name: workloads.next.name,
    verdict: combineVerdicts(verdicts),
    sources: prepared.sources,
    settings: differencesOf(settings),
    failures,
    workDifferences: differentWork.length > 0 ? differentWork : undefined,
    metrics,
  });
}

/** The main metrics come first, then tails and goodput, then the metrics that do not decide. */
function listingOrderOf({ role }: Reading): number {
  if (!role) return 2;
  return role.family === "main" ? 0 : 1;
}

/** Each side's speed is true of that side, but the ratio of the two is no change of speed. */
function withoutChange(row: MetricComparison, reason: string): MetricComparison {
  if (!row.better) return row;
  const { change: _change, ...rest } = row;
  return { ...rest, verdict: "cannot-tell", reason };
}
