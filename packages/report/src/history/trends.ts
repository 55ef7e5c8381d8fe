// Sets the newest run of each history against those before it, one metric at a time. The figures come from the
// functions that a comparison uses, so the same two runs give the same change in both.

import { groupBy } from "@llmkit/core";
import { changeBetween, decidingMetrics, type Metric, runValue, type WorkDifference } from "@llmkit/results";
import { holm } from "@llmkit/stats";
import { leadMetrics, own } from "../cases.js";
import type { Run } from "../runs.js";
import { DEPLOYMENT_FACTS, type SetupChange, setupChanges } from "../setup.js";
import { BASELINE_RUNS, type Departure, FALSE_ALARM_RATE, testNewest } from "./departure.js";
import type { Entry, History } from "./histories.js";
import { sameWork } from "./same-work.js";

export interface Reading extends Entry {
  metric: Metric;
  value: number;
}

/** One metric of one history. */
export interface Trend extends Pick<Metric, "unit" | "better"> {
  name: string;
  history: History;
  /** Oldest first. */
  readings: Reading[];
  /** The history's newest case. */
  latest: Entry;
  /** Absent if the newest case lacks the metric, as one that failed early does. */
  now?: number;
  /** The runs that the newest is set against, and their centre. */
  baseline: Reading[];
  before?: number;
  /** Absent where there is no ratio, or the newest run did other work. */
  change?: number;
  otherWork?: WorkDifference;
  /** What the newest run's setup does not share with the baseline. */
  differences: SetupChange[];
  /** A comparison in the report has the newest run and its whole baseline. */
  isCompared: boolean;
  /** Present when the newest run left the history. */
  shift?: Shift;
}

export interface Shift {
  /** Undefined for a metric that has no better direction. */
  isWorse?: boolean;
  /** False where the history is too short or noisy to rule out chance. */
  isConfirmed: boolean;
  /** The first of the runs in a row that are on the new level, and their number. */
  since: Reading;
  runs: number;
}

interface Tested {
  trend: Omit<Trend, "isCompared">;
  /** The readings that the departure's indices refer to. */
  tested: Reading[];
  departure?: Departure;
  /** The metric is noisy by nature, as a p99 is, so it is shown only for a gross and confirmed regression. */
  alarmOnly: boolean;
}

// With fewer runs, a fact that has a new value in each may as well be the cause of a change.
const MIN_RUNS_TO_CALL_VOLATILE = 3;

export function trendsOf(histories: readonly History[], runs: readonly Run[]): Trend[] {
  const all = histories.flatMap(testHistory);
  // The more trends a report has, the more often one of them is far out by chance.
  const pValues = holm(all.map(({ departure }) => departure?.pValue ?? 1));
  const comparisons = runs.flatMap(({ compared }) => (compared ? [new Set(compared.runIds)] : []));
  return all.flatMap((each, at) => {
    const { latest, baseline } = each.trend;
    const isCompared = comparisons.some((ids) =>
      [latest, ...baseline].every(({ run }) => ids.has(run.runId)),
    );
    const shift = shiftOf(each, pValues[at] < FALSE_ALARM_RATE, isCompared);
    const isAlarm = shift?.isWorse && shift.isConfirmed && each.departure?.isGross;
    return each.alarmOnly && !isAlarm ? [] : { ...each.trend, isCompared, shift };
  });
}

function shiftOf(
  { trend, tested, departure }: Tested,
  isConfirmed: boolean,
  isCompared: boolean,
): Shift | undefined {
  if (!departure) return undefined;
  const isWorse = trend.better && (departure.direction === "up") === (trend.better === "lower");
  // An unconfirmed change is worth a word only as a possible regression that no comparison has judged.
  const isSuspect = departure.isGross && isWorse && !isCompared;
  if (!isConfirmed && !isSuspect) return undefined;
  return { isWorse, isConfirmed, since: tested[departure.since], runs: tested.length - departure.since };
}

function testHistory(history: History): Tested[] {
  // A copy of a file is not another run.
  const entries = groupBy(history.entries, ({ run }) => [run.runId, run.startedMs]).map(
    (copies) => copies[copies.length - 1],
  );
  if (entries.length < 2) return [];
  const latest = entries[entries.length - 1];
  const clean = entries.slice(0, -1).filter(({ each }) => !each.flaw);
  const { comparable, otherWork } = sameWork(clean, latest);
  const usable = new Set(comparable.map(({ each }) => each));

  const recent = [latest, ...clean.slice(-BASELINE_RUNS)].map(({ each }) => each.case);
  const roles = decidingMetrics(recent);
  const lead = new Set(recent.flatMap(leadMetrics).map(([name]) => name));
  return [...new Set([...lead, ...roles.keys()])].map((name) => {
    const readings = readingsOf(entries, name);
    const earlier = readings.filter(({ each }) => usable.has(each));
    const newest = readings.find(({ each }) => each === latest.each);
    const tested = newest ? [...earlier, newest] : earlier;
    const step = testNewest(
      earlier.map(({ value }) => value),
      newest?.value,
    );
    const baseline = step.baseline.map((index) => earlier[index]);
    const baseCases = baseline.map(({ each }) => each.case);
    const { unit, better } = recent.map(({ metrics }) => own(metrics, name)).find(Boolean) as Metric;
    const figures = changeBetween(baseCases, [latest.each.case], name);
    const trend: Tested["trend"] = {
      name,
      unit,
      better,
      history,
      readings,
      latest,
      now: figures?.new ?? newest?.value,
      baseline,
      before: (figures ?? changeBetween(baseCases, baseCases, name))?.base,
      change: otherWork ? undefined : figures?.change,
      otherWork,
      differences: differencesOf(baseline, latest),
    };
    const isJudged = latest.each.case.complete && !otherWork;
    const alarmOnly = !lead.has(name) && roles.get(name)?.alarmOnly === true;
    return { trend, tested, departure: isJudged ? step.departure : undefined, alarmOnly };
  });
}

/** The runs that define the metric as the newest of them does. Goodput is defined by the run's limits. */
function readingsOf(entries: Entry[], name: string): Reading[] {
  const readings = entries.flatMap((entry) => {
    const metric = own(entry.each.case.metrics, name);
    return metric ? { ...entry, metric, value: runValue(entry.each.case, name) ?? metric.value } : [];
  });
  const definitionOf = ({ each, metric }: Reading): string =>
    name.includes("goodput") ? `${metric.unit} ${each.setup.get("limits")}` : metric.unit;
  const definition = definitionOf(readings[readings.length - 1]);
  return readings.filter((reading) => definitionOf(reading) === definition);
}

/**
 * Leaves out a setting that is new in every run, such as a random seed, since the baseline varied in it too.
 * A deployment is always named, because each run may as well be of another server.
 */
function differencesOf(baseline: Reading[], latest: Entry): SetupChange[] {
  const setups = baseline.map(({ each }) => each.setup);
  const isVolatile = ({ name }: SetupChange): boolean =>
    !DEPLOYMENT_FACTS.includes(name) &&
    setups.length >= MIN_RUNS_TO_CALL_VOLATILE &&
    new Set(setups.map((setup) => setup.get(name))).size === setups.length;
  return setupChanges(setups, latest.each.setup).filter((change) => !isVolatile(change));
}
