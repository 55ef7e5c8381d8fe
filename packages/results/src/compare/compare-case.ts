import { canonical } from "@llmkit/core";
import type { Case, Metric, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import { decidingMetrics, isGoodput, type Role } from "./deciding.js";
import { differencesOf } from "./differences.js";
import { compareFailures, countsFailures, mostlyFailed } from "./failures.js";
import { countsInVerdict } from "./gate.js";
import { overall } from "./judge.js";
import { unconfirmedParams } from "./match.js";
import { type Reading, readMetric } from "./readings.js";
import { caseRunsOf, casesOf, isSearchTrial, metricOf, type Workload } from "./sides.js";
import type { CaseComparison, MetricComparison } from "./types.js";
import { drawDifferences, workDifferences } from "./work.js";

export interface CaseOptions {
  metrics?: readonly string[];
  paired: boolean;
  confidence: number;
}

/** A case whose readings wait to be judged together with those of the other cases. */
export interface OpenCase {
  readings: Reading[];
  /** What keeps the case from being checked, however small its noise is. */
  doubts: Warning[];
  /** The doubts, and what else a reader should know. */
  warnings: Warning[];
  /** Call once the readings are judged. */
  close(): CaseComparison;
}

const CHOSEN: Role = { family: "main", alarmOnly: false };

export function openCase(sides: [Workload, Workload], options: CaseOptions): OpenCase {
  const [base, next] = sides.map(casesOf);
  const { tool, name } = sides[1];
  const { readings, lacking, rescaled, limitsDiffer } = readMetrics(sides, options);
  const sources = { base: sourcesOf(base), new: sourcesOf(next) };
  const unlikeSources = sources.base !== sources.new;
  const [baseRuns, newRuns] = sides.map(caseRunsOf);
  const otherWork = workDifferences(baseRuns, newRuns, options);
  const work = otherWork.length > 0 ? otherWork : drawDifferences(baseRuns, newRuns);
  const { failures, couldBeMore } = compareFailures(base, next, options.confidence);
  // A search overloads the server on purpose.
  const mayFail = isSearchTrial(sides[1]);
  if (mayFail) delete failures?.all;

  const doubts = [
    ...work.map(({ message }) => ({ code: "different-work", severity: "note" as const, message })),
    ...warningsFrom({
      unlike:
        unlikeSources &&
        `the base is ${sources.base} and the new one is ${sources.new}, so no verdict is given`,
      incomplete:
        [...base, ...next].some(({ complete }) => !complete) && "it was cut short; whole repeats are used",
      "metric-missing": lacking.length > 0 && `only one side has ${lacking.join(", ")}`,
      "unit-differs": rescaled.length > 0 && `the unit of ${rescaled.join(", ")} differs`,
      "mostly-failed": !mayFail && mostlyFailed(next) && "more failed than succeeded on the new side",
    }),
  ].map((doubt) => ({ ...doubt, case: name }));
  const unconfirmed = unconfirmedParams(...sides);
  const notes = warningsFrom({
    "more-failures": couldBeMore && "a larger share failed than in the base, which could be chance",
    "limits-differ": limitsDiffer && "goodput is left out, because the two sides have different limits",
    "params-unconfirmed": unconfirmed.length > 0 && `only one side records ${unconfirmed.join(", ")}`,
  }).map((note) => ({ ...note, case: name }));

  const isComparable = !unlikeSources && work.length === 0;
  const whyNot = unlikeSources ? `${sources.base} against ${sources.new}` : "different work";
  return {
    readings: isComparable ? readings : [],
    doubts,
    warnings: [...doubts, ...notes],
    close() {
      const metrics = readings
        .toSorted((a, b) => rankOf(a.role) - rankOf(b.role))
        .map(({ row }) => (isComparable ? row : withoutChange(row, whyNot)));
      const isBroken = failures?.isNew || failures?.all || work.some(({ kind }) => kind === "truncated");
      const verdict = overall([
        ...metrics.filter(countsInVerdict).map((row) => row.verdict),
        isBroken ? "worse" : undefined,
        doubts.length > 0 || couldBeMore ? "cannot-tell" : undefined,
      ]);
      return {
        tool,
        name,
        verdict,
        sources,
        settings: differencesOf(
          base.map(({ settings }) => settings),
          next.map(({ settings }) => settings),
        ),
        ...(failures && { failures }),
        ...(work.length > 0 && { workDifferences: work }),
        metrics,
      };
    },
  };
}

interface CaseReadings {
  readings: Reading[];
  /** Deciding metrics that only one side has. */
  lacking: string[];
  /** Deciding metrics whose unit differs. */
  rescaled: string[];
  limitsDiffer: boolean;
}

function readMetrics(sides: [Workload, Workload], { metrics, paired }: CaseOptions): CaseReadings {
  const cases = sides.flatMap(casesOf);
  const definitions = new Map<string, Metric>(cases.flatMap((each) => Object.entries(each.metrics)));
  const roles = metrics ? new Map(metrics.map((name) => [name, CHOSEN])) : decidingMetrics(cases);
  const limits = new Set(
    cases.flatMap(({ settings }) => (settings.limits ? canonical(settings.limits) : [])),
  );
  const isImported = sides.some(({ imported }) => imported);

  const found: CaseReadings = { readings: [], lacking: [], rescaled: [], limitsDiffer: false };
  for (const [name, metric] of definitions) {
    if (countsFailures(metric)) continue;
    if (isGoodput(name) && limits.size > 1) {
      found.limitsDiffer = true;
      continue;
    }
    const role = metric.better && roles.get(name);
    const hasOneUnit = cases.every((each) => (metricOf(each, name) ?? metric).unit === metric.unit);
    const reading = hasOneUnit && readMetric(sides, name, metric, { role, paired });
    // Other programs report other percentiles than ours, and often no goodput.
    const isOptional = role?.alarmOnly || (role?.family === "tail" && isImported);
    if (reading) found.readings.push(reading);
    else if (role && !isOptional) (hasOneUnit ? found.lacking : found.rescaled).push(name);
  }
  return found;
}

function sourcesOf(cases: readonly Case[]): string {
  return [...new Set(cases.map(({ source }) => source))].join(" and ");
}

/** The main metrics come first, then tails and goodput, then those that do not decide. */
function rankOf(role: Role | undefined): number {
  if (!role) return 2;
  return role.family === "main" ? 0 : 1;
}

/** Each side's speed is true of that side, but their ratio is no change of speed. */
function withoutChange(row: MetricComparison, reason: string): MetricComparison {
  if (!row.better) return row;
  const { change: _, ...rest } = row;
  return { ...rest, verdict: "cannot-tell", reason };
}
