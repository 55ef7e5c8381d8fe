// Combines the ranks' values of one metric in one repeat, by the metric's `overRanks`.
//
// A rate is not the sum of the ranks' rates. Ranks that share a server run faster while the others have not started
// or have ended, so that sum would be too high. The merged rate is the work that all ranks did in the time when all
// were running, divided by that time.
import { maxOf, sum } from "@llmkit/core";
import { percentile } from "@llmkit/stats";
import type { MetricDefinition } from "../document.js";
import type { HistogramSummary } from "./histograms.js";
import { amountWithin, finestSeries, lengthOf, overlapOf, unionOf } from "./timeline.js";
import type { RankRepeat } from "./types.js";

/** One repeat of all ranks. */
export interface RepeatOfRanks {
  parts: readonly RankRepeat[];
  /** When the first rank started, which is second 0 of the timeline. */
  originMs: number;
  /** The merged series. */
  perSecond: Record<string, number[]>;
}

export interface RateWindow {
  /** The seconds that the rate was taken over. */
  countedS: number;
  /** The seconds from the first rank's start to the last rank's end. */
  totalS: number;
}

export interface MergedValue {
  /** Absent where the ranks' documents do not decide it. */
  value?: number;
  /** Present for a rate, also where the ranks never ran together and the rate has no value. */
  rateWindow?: RateWindow;
}

export function mergeMetric(name: string, definition: MetricDefinition, repeat: RepeatOfRanks): MergedValue {
  const hasValue = (part: RankRepeat): boolean => part.values[name] !== undefined;
  if (!repeat.parts.some(hasValue)) return {};

  // A rank that completed nothing has no figures to give. Any other rank without a value makes the total unknown.
  const parts = repeat.parts.filter((part) => hasValue(part) || !completedNothing(part));
  const isKnown = definition.sparse || parts.every(hasValue) || canDeriveFromSteps(name, definition, parts);
  if (!isKnown) return {};

  const values = parts.map((part) => part.values[name] ?? 0);
  const source = definition.of ?? "";
  switch (definition.overRanks) {
    case "sum":
      return { value: sum(values) };
    case "max":
      return { value: maxOf(values) };
    case "median":
      return { value: percentile(values, 50) };
    case "mean": {
      const weights = parts.map(({ forMerge }) => forMerge?.weights[name]);
      return areAllDefined(weights) ? { value: weightedMean(values, weights) } : {};
    }
    case "spread": {
      const summaries = parts.map((part) => part.summaries[source]);
      return areAllDefined(summaries) ? { value: pooledStdDev(values, summaries) } : {};
    }
    case "peak":
      return { value: maxOf(repeat.perSecond[source] ?? []) };
    case "span": {
      const series = parts.flatMap((part) => finestSeries(part, source, repeat.originMs) ?? []);
      return { value: lengthOf(unionOf(series)) };
    }
    case "rate":
      return mergeRate(definition.series ?? name, repeat);
    // `buildCase` reads a `histogram` metric from the merged distribution.
    case "histogram":
    case "none":
      return {};
  }
}

export function completedNothing(part: RankRepeat): boolean {
  return part.values.completed === 0;
}

/**
 * Whether a rate can be worked out from the ranks' recorded steps, although some rank has no value for it. A rank that
 * sent one request has no request rate of its own, but its request still adds to the rate of the run.
 */
function canDeriveFromSteps(
  name: string,
  definition: MetricDefinition,
  parts: readonly RankRepeat[],
): boolean {
  const isRateOfSteps = definition.overRanks === "rate" && !definition.series;
  return isRateOfSteps && parts.every(({ forMerge }) => forMerge?.steps[name]);
}

function mergeRate(seriesName: string, { parts, originMs }: RepeatOfRanks): MergedValue {
  // Under an open loop, requests are sent on a schedule, so a rank that ends early takes no load away. The run then
  // lasts until its last reply, and every rank counts, since failed requests take time too.
  const isOpenLoop = parts.every(({ forMerge }) => forMerge?.openLoop);
  // Under a closed loop, a rank whose requests all failed ends at once, and must not shorten the window.
  const working = parts.filter((part) => !completedNothing(part));
  const counted = isOpenLoop || working.length === 0 ? parts : working;

  const series = counted.map((part) => finestSeries(part, seriesName, originMs));
  if (!areAllDefined(series)) return {};

  const window = isOpenLoop ? unionOf(series) : overlapOf(series);
  const countedS = Math.max(0, lengthOf(window));
  const rateWindow = { countedS, totalS: lengthOf(unionOf(series)) };
  if (countedS === 0) return { rateWindow };
  const work = sum(series.map((each) => amountWithin(each, window)));
  return { value: work / countedS, rateWindow };
}

function weightedMean(values: readonly number[], weights: readonly number[]): number {
  return sum(values.map((value, index) => value * weights[index])) / sum(weights);
}

/** By the law of total variance: the variance within the ranks, plus the variance between their means. */
function pooledStdDev(stdDevs: readonly number[], summaries: readonly HistogramSummary[]): number {
  const counts = summaries.map(({ count }) => count);
  const means = summaries.map(({ mean }) => mean);
  const overallMean = weightedMean(means, counts);
  const squaredDeviations = stdDevs.map((stdDev, index) => stdDev ** 2 + (means[index] - overallMean) ** 2);
  return Math.sqrt(weightedMean(squaredDeviations, counts));
}

function areAllDefined<Item>(items: (Item | undefined)[]): items is Item[] {
  return !items.includes(undefined);
}
