// Sets the newest run of each history against those before it, one metric at a time. The figures come from the
// functions that a comparison uses, so the same two runs give the same change in both.
//
// departure.ts tests each trend alone. A departure is then confirmed only if it survives Holm's correction over all
// the trends in the report.
import { groupBy } from "@llmkit/core";
import { changeBetween, decidingMetrics, type Metric, runValue, type WorkDifference } from "@llmkit/results";
import { holm } from "@llmkit/stats";
import { mainMetricNames } from "../cases.js";
import { getOwn, unique } from "../lists.js";
import type { History, HistoryEntry, RunSummary } from "../run-types.js";
import { DEPLOYMENT_FACTS, type SetupChange, setupChangesOf } from "../setup.js";
import { BASELINE_RUNS, type Departure, FALSE_ALARM_RATE, testNewest } from "./departure.js";
import { sameWork } from "./same-work.js";

/** One metric's value in one run. */
export interface Reading extends HistoryEntry {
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
  latest: HistoryEntry;
  /** The newest value. It is absent if the newest case lacks the metric, as a case that failed early does. */
  now?: number;
  /** The runs that the newest is set against. */
  baseline: Reading[];
  /** The baseline's value. */
  before?: number;
  /** Absent where there is no ratio, or the newest run did other work. */
  change?: number;
  otherWork?: WorkDifference;
  /** What the newest run's setup does not share with the baseline. */
  setupChanges: SetupChange[];
  /** A comparison in the report has the newest run and its whole baseline. */
  isCompared: boolean;
  /** Present when the newest run left the history. */
  shift?: Shift;
}

/** A departure that the report mentions. */
export interface Shift {
  /** Undefined for a metric that has no better direction. */
  isWorse?: boolean;
  /** False where the history is too short or noisy to rule out chance. */
  isConfirmed: boolean;
  /** The first of the runs in a row that are on the new level. */
  since: Reading;
  /** How many runs in a row are on the new level. */
  runs: number;
}

interface TestedTrend {
  trend: Omit<Trend, "isCompared">;
  /** The readings that the departure's indices refer to. */
  tested: Reading[];
  departure?: Departure;
  /** The metric is noisy by nature, as a p99 is, so it is shown only for a gross and confirmed regression. */
  alarmOnly: boolean;
}

/** With fewer runs, a fact that has a new value in each run could still be the cause of a change. */
const MIN_RUNS_TO_CALL_VOLATILE = 3;

export function trendsOf(histories: readonly History[], runs: readonly RunSummary[]): Trend[] {
  const all = histories.flatMap(testHistory);
  // The more trends a report has, the more often one of them is far out by chance.
  const pValues = holm(all.map(({ departure }) => departure?.pValue ?? 1));
  const comparisons = runs.flatMap(({ compared }) => (compared ? [new Set(compared.runIds)] : []));
  return all.flatMap((tested, at) => {
    const { latest, baseline } = tested.trend;
    const isCompared = comparisons.some((ids) =>
      [latest, ...baseline].every(({ run }) => ids.has(run.runId)),
    );
    const shift = shiftOf(tested, pValues[at] < FALSE_ALARM_RATE, isCompared);
    const isAlarm = shift?.isWorse && shift.isConfirmed && tested.departure?.isGross;
    return tested.alarmOnly && !isAlarm ? [] : { ...tested.trend, isCompared, shift };
  });
}

function shiftOf(
  { trend, tested, departure }: TestedTrend,
  isConfirmed: boolean,
  isCompared: boolean,
): Shift | undefined {
  if (!departure) return undefined;
  const worseDirection = trend.better === "lower" ? "up" : "down";
  const isWorse = trend.better && departure.direction === worseDirection;
  // An unconfirmed change is worth a word only as a possible regression that no comparison has judged.
  const isSuspect = departure.isGross && isWorse && !isCompared;
  if (!isConfirmed && !isSuspect) return undefined;
  return { isWorse, isConfirmed, since: tested[departure.since], runs: tested.length - departure.since };
}

function testHistory(history: History): TestedTrend[] {
  // A copy of a file is not another run.
  const entries = groupBy(history.entries, ({ run }) => [run.runId, run.startedMs]).map(
    (copies) => copies[copies.length - 1],
  );
  if (entries.length < 2) return [];
  const latest = entries[entries.length - 1];
  const clean = entries.slice(0, -1).filter(({ summary }) => !summary.flaw);
  const { comparable, otherWork } = sameWork(clean, latest);
  const usable = new Set(comparable.map(({ summary }) => summary));

  const recent = [latest, ...clean.slice(-BASELINE_RUNS)].map(({ summary }) => summary.case);
  const roles = decidingMetrics(recent);
  const mainNames = new Set(recent.flatMap(mainMetricNames));
  return unique([...mainNames, ...roles.keys()]).map((name) => {
    const readings = readingsOf(entries, name);
    const earlier = readings.filter(({ summary }) => usable.has(summary));
    const newest = readings.find(({ summary }) => summary === latest.summary);
    const tested = newest ? [...earlier, newest] : earlier;
    const earlierValues = earlier.map(({ value }) => value);
    const test = testNewest(earlierValues, newest?.value);
    const baseline = test.baseline.map((index) => earlier[index]);
    const baseCases = baseline.map(({ summary }) => summary.case);
    const { unit, better } = recent.map(({ metrics }) => getOwn(metrics, name)).find(Boolean) as Metric;
    const figures = changeBetween(baseCases, [latest.summary.case], name);
    const trend: TestedTrend["trend"] = {
      name,
      unit,
      better,
      history,
      readings,
      latest,
      now: figures?.new ?? newest?.value,
      baseline,
      // Where the newest run lacks the metric, the baseline is set against itself to get its value.
      before: (figures ?? changeBetween(baseCases, baseCases, name))?.base,
      change: otherWork ? undefined : figures?.change,
      otherWork,
      setupChanges: notableSetupChanges(baseline, latest),
    };
    const isJudged = latest.summary.case.complete && !otherWork;
    const alarmOnly = !mainNames.has(name) && roles.get(name)?.alarmOnly === true;
    return { trend, tested, departure: isJudged ? test.departure : undefined, alarmOnly };
  });
}

/** The runs that define the metric as the newest of them does. Goodput is defined by the run's limits. */
function readingsOf(entries: HistoryEntry[], name: string): Reading[] {
  const readings = entries.flatMap((entry) => {
    const metric = getOwn(entry.summary.case.metrics, name);
    return metric ? { ...entry, metric, value: runValue(entry.summary.case, name) ?? metric.value } : [];
  });
  const definitionOf = ({ summary, metric }: Reading): string =>
    name.includes("goodput") ? `${metric.unit} ${summary.setup.get("limits")}` : metric.unit;
  const definition = definitionOf(readings[readings.length - 1]);
  return readings.filter((reading) => definitionOf(reading) === definition);
}

/**
 * Leaves out a setting that is new in every run, such as a random seed, since the baseline varied in it too.
 * A deployment is always named, because each run could really be of another server.
 */
function notableSetupChanges(baseline: Reading[], latest: HistoryEntry): SetupChange[] {
  const setups = baseline.map(({ summary }) => summary.setup);
  const isVolatile = ({ name }: SetupChange): boolean =>
    !DEPLOYMENT_FACTS.includes(name) &&
    setups.length >= MIN_RUNS_TO_CALL_VOLATILE &&
    new Set(setups.map((setup) => setup.get(name))).size === setups.length;
  return setupChangesOf(setups, latest.summary.setup).filter((change) => !isVolatile(change));
}
