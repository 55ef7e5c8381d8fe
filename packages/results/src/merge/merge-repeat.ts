// Merges the ranks' parts of one repeat into the measurement that one large process would have made.
//
// The ranks' times are first put on one timeline, by rank 0's clock. Their histograms and their series of work are
// then added up, and each metric is combined as its `overRanks` says. A metric is left out, and never guessed, where
// the ranks' documents do not hold enough to work it out.
import { maxOf, minOf } from "@llmkit/core";
import type { Measurement } from "../build-case.js";
import { Distribution } from "../distribution.js";
import type { MetricDefinition, Sample } from "../document.js";
import { ResultError } from "../error.js";
import type { HistogramSum } from "./histograms.js";
import { completedNothing, mergeMetric, type RateWindow } from "./merge-metric.js";
import { offsetOf, perSecondSeries, sumBySecond, unionOf } from "./timeline.js";
import type { RankRepeat } from "./types.js";

// No tool runs a repeat for more than a week, so ten days means a damaged time. Its series would fill the memory.
const MAX_REPEAT_S = 10 * 86_400;

export interface MergedRepeat extends Measurement {
  /** The time that each of the repeat's rates rests on. */
  rateWindows: RateWindow[];
}

/** `parts` has an entry for each rank that ran this repeat, which may be fewer than `worldSize`. */
export function mergeRepeat(
  parts: RankRepeat[],
  histograms: Map<string, HistogramSum>,
  metrics: Record<string, MetricDefinition>,
  worldSize: number,
): MergedRepeat {
  const originMs = minOf(parts.map(({ startMs }) => startMs));
  const durationS = durationOf(parts, originMs);
  const distributions = mergeDistributions(parts, histograms);
  const { perSecond, spans } = mergeSeries(parts, originMs);

  const values: Measurement["values"] = {};
  const rateWindows: RateWindow[] = [];
  for (const [name, definition] of Object.entries(metrics)) {
    if (parts.length < worldSize && needsEveryRank(definition)) continue;
    const { value, rateWindow } = mergeMetric(name, definition, { parts, originMs, perSecond });
    values[name] = value;
    if (rateWindow) rateWindows.push(rateWindow);
  }

  return {
    startedAt: new Date(originMs),
    durationS,
    complete: parts.length === worldSize && parts.every(({ complete }) => complete !== false),
    values,
    distributions,
    perSecond,
    spans,
    samples: parts.flatMap((part) => samplesOnTimeline(part, originMs)),
    rateWindows,
  };
}

/** With a rank missing, a count is still true of the others. A speed would be mistaken for that of the whole run. */
function needsEveryRank({ overRanks, overRepeats }: MetricDefinition): boolean {
  const isCount = overRepeats === "sum";
  return overRanks === "rate" || overRanks === "peak" || (overRanks === "sum" && !isCount);
}

/** The seconds from the first rank's start to the last rank's end. */
function durationOf(parts: readonly RankRepeat[], originMs: number): number {
  const ends = parts.map((part) => {
    const spanEdges = Object.values(part.spans ?? {}).flat();
    return offsetOf(part, originMs) + maxOf([part.durationS, ...spanEdges]);
  });
  const lastEnd = maxOf(ends);
  if (lastEnd > MAX_REPEAT_S) {
    const { origin } = parts[ends.indexOf(lastEnd)].rank;
    throw new ResultError(
      "not-mergeable",
      `${origin} has a repeat that ends days after another rank's starts`,
    );
  }
  return lastEnd;
}

/** A distribution is kept only if every rank that completed work has it, since it would otherwise lack samples. */
function mergeDistributions(
  parts: readonly RankRepeat[],
  histograms: Map<string, HistogramSum>,
): Record<string, Distribution> {
  const distributions: Record<string, Distribution> = {};
  for (const [name, histogram] of histograms) {
    if (parts.every((part) => completedNothing(part) || part.summaries[name])) {
      distributions[name] = Distribution.fromJSON(histogram.toJSON());
    }
  }
  return distributions;
}

function mergeSeries(
  parts: readonly RankRepeat[],
  originMs: number,
): Required<Pick<Measurement, "perSecond" | "spans">> {
  const perSecond: Record<string, number[]> = {};
  const spans: Record<string, [number, number]> = {};
  for (const name of new Set(parts.flatMap((part) => Object.keys(part.perSecond)))) {
    const series = parts.flatMap((part) => perSecondSeries(part, name, originMs) ?? []);
    const { startS, endS } = unionOf(series);
    perSecond[name] = sumBySecond(series);
    spans[name] = [startS, endS];
  }
  return { perSecond, spans };
}

function samplesOnTimeline(part: RankRepeat, originMs: number): Sample[] {
  const offsetS = offsetOf(part, originMs);
  return (part.samples ?? []).map((sample) => ({ ...sample, atS: sample.atS + offsetS }));
}
