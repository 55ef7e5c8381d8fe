import { maxOf, minOf, sum } from "@llmkit/core";
import { percentile } from "@llmkit/stats";
import type { Measurement } from "../build-case.js";
import { Distribution } from "../distribution.js";
import type { MetricDefinition } from "../document.js";
import { ResultError } from "../error.js";
import type { RankRepeat } from "./gather.js";
import type { HistogramSum } from "./histograms.js";
import { amountWithin, bySecond, type Flow, flowOf, lengthOf, overlapOf, unionOf } from "./time.js";

// Longer than any repeat, which a week bounds. It keeps a damaged time from filling the memory with seconds.
const LONGEST_S = 10 * 86_400;

export interface MergedRepeat extends Measurement {
  /** For each rate: the seconds that it rests on, and those from the first rank's start to the last one's end. */
  windows: { togetherS: number; wholeS: number }[];
}

interface Scene {
  parts: RankRepeat[];
  /** Without the ranks that completed nothing, and so have no figures. */
  active: RankRepeat[];
  originMs: number;
  merged: MergedRepeat;
}

/** A value stays undefined where the ranks' documents do not decide it. */
export function mergeRepeat(
  parts: RankRepeat[],
  histograms: Map<string, HistogramSum>,
  metrics: Record<string, MetricDefinition>,
  worldSize: number,
): MergedRepeat {
  const originMs = minOf(parts.map(({ startMs }) => startMs));
  const active = parts.filter(({ values }) => values.completed !== 0);
  const ends = parts.map(({ startMs, durationS, spans = {} }) => {
    const ownS = maxOf([durationS, ...Object.values(spans).flat()]);
    return (startMs - originMs) / 1000 + ownS;
  });
  if (maxOf(ends) > LONGEST_S) {
    const { origin } = parts[ends.indexOf(maxOf(ends))].rank;
    throw new ResultError(
      "not-mergeable",
      `${origin} has a repeat that ends days after another rank's starts`,
    );
  }
  const inAll = ([name]: [string, unknown]): boolean => active.every(({ digests }) => digests[name]);
  const merged: MergedRepeat = {
    startedAt: new Date(originMs),
    durationS: maxOf(ends),
    complete: parts.length === worldSize && parts.every(({ complete }) => complete !== false),
    values: {},
    distributions: Object.fromEntries(
      [...histograms].filter(inAll).map(([name, sum]) => [name, Distribution.fromJSON(sum.toJSON())]),
    ),
    ...mergeSeries(parts, originMs),
    samples: parts.flatMap(({ samples = [], startMs }) =>
      samples.map((sample) => ({ ...sample, atS: sample.atS + (startMs - originMs) / 1000 })),
    ),
    windows: [],
  };
  for (const [name, definition] of Object.entries(metrics)) {
    if (parts.length < worldSize && needsEveryRank(definition)) continue;
    if (parts.some(({ values }) => values[name] !== undefined))
      merged.values[name] = combine(name, definition, { parts, active, originMs, merged });
  }
  return merged;
}

/** A count of some ranks is still a count. Their speed would be taken for the whole run's. */
function needsEveryRank({ overRanks, overRepeats }: MetricDefinition): boolean {
  return overRanks === "rate" || overRanks === "peak" || (overRanks === "sum" && overRepeats !== "sum");
}

function mergeSeries(parts: RankRepeat[], originMs: number): Pick<Measurement, "perSecond" | "spans"> {
  const names = new Set(parts.flatMap(({ perSecond }) => Object.keys(perSecond)));
  const flows = [...names].map(
    (name) => [name, parts.flatMap((part) => flowOf(part, name, originMs, true) ?? [])] as const,
  );
  return {
    perSecond: Object.fromEntries(flows.map(([name, each]) => [name, bySecond(each)])),
    spans: Object.fromEntries(flows.map(([name, each]) => [name, unionOf(each)])),
  };
}

function combine(name: string, definition: MetricDefinition, scene: Scene): number | undefined {
  const { overRanks, sparse, of = "" } = definition;
  const counted = scene.parts.filter(
    (part) => part.values[name] !== undefined || part.values.completed !== 0,
  );
  const isKnown = (part: RankRepeat): boolean => part.values[name] !== undefined;
  if (!sparse && !counted.every(isKnown) && !isToldByWork(definition, counted, name)) return undefined;
  const values = counted.map((part) => part.values[name] ?? 0);
  switch (overRanks) {
    case "sum":
      return sum(values);
    case "max":
      return maxOf(values);
    case "median":
      return percentile(values, 50);
    case "mean":
      return weightedMean(
        values,
        counted.map(({ forMerge }) => forMerge?.weights[name] ?? Number.NaN),
      );
    case "spread":
      return pooledSpread(
        values,
        counted.map(({ digests }) => digests[of] ?? { count: Number.NaN, mean: 0 }),
      );
    case "peak":
      return maxOf(scene.merged.perSecond?.[of] ?? []);
    case "span":
      return lengthOf(unionOf(counted.flatMap((part) => flowOf(part, of, scene.originMs) ?? [])));
    case "rate":
      return rateOf(definition.series ?? name, scene);
    default:
      return undefined;
  }
}

/** One request gives a rank no request rate of its own, but still adds to the run's. */
function isToldByWork({ overRanks, series }: MetricDefinition, parts: RankRepeat[], name: string): boolean {
  return overRanks === "rate" && !series && parts.every(({ forMerge }) => forMerge?.steps[name]);
}

function rateOf(series: string, { originMs, merged, parts, active }: Scene): number | undefined {
  // Such a load goes on until the last reply, whichever rank gets it, and failed requests take time too.
  const isOpen = parts.every(({ forMerge }) => forMerge?.openLoop);
  const found = (isOpen || active.length === 0 ? parts : active).map((part) =>
    flowOf(part, series, originMs),
  );
  if (found.includes(undefined)) return undefined;
  const flows = found as Flow[];
  const window = isOpen ? unionOf(flows) : overlapOf(flows);
  const togetherS = Math.max(0, lengthOf(window));
  merged.windows.push({ togetherS, wholeS: lengthOf(unionOf(flows)) });
  return togetherS > 0 ? sum(flows.map((flow) => amountWithin(flow, window))) / togetherS : undefined;
}

function weightedMean(values: readonly number[], weights: readonly number[]): number {
  return sum(values.map((value, at) => value * weights[at])) / sum(weights);
}

/** The variance within the ranks, plus that between their means. */
function pooledSpread(
  spreads: readonly number[],
  digests: readonly { count: number; mean: number }[],
): number {
  const [counts, means] = [digests.map(({ count }) => count), digests.map(({ mean }) => mean)];
  const mean = weightedMean(means, counts);
  return Math.sqrt(
    weightedMean(
      spreads.map((spread, at) => spread ** 2 + (means[at] - mean) ** 2),
      counts,
    ),
  );
}
