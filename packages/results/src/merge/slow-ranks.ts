// Finds the ranks that did clearly worse than the rest.
import { percentile } from "@llmkit/stats";
import type { Merge, Metric } from "../document.js";
import type { RankCase } from "./gather.js";

// Iglewicz and Hoaglin's limit on the modified z-score, and the scale of its median absolute deviation.
const OUTLIER_MADS = 3.5 / 0.6745;
// With fewer ranks, their scatter says nothing.
const FEWEST_FOR_SCATTER = 5;

export type SlowRank = Merge["slowRanks"][number];

/** The slowest first. `tolerance` is the share by which a rank may take longer than the typical one. */
export function findSlowRanks(parts: readonly RankCase[], tolerance: number): SlowRank[] {
  const metrics = new Map(parts.flatMap((part) => Object.entries(part.metrics)));
  // Ranks that were dealt different requests differ in rate for that reason alone.
  const hasEqualWork = parts.every(({ settings }) => settings.split !== "dealt");
  const judged = [...metrics].filter(
    ([, { primary, overRanks, percentile: p }]) =>
      primary && ((overRanks === "histogram" && p === 50) || (overRanks === "rate" && hasEqualWork)),
  );
  const found = judged.flatMap(([name, metric]) => slowIn(parts, name, metric, tolerance));
  const named = new Set<number>();
  return found
    .sort((a, b) => slowdownOf(b) - slowdownOf(a))
    .filter(({ rank }) => !named.has(rank) && named.add(rank));
}

export function slowdownOf({ value, typical }: Pick<SlowRank, "value" | "typical">): number {
  return Math.max(value / typical, typical / value);
}

function slowIn(all: readonly RankCase[], name: string, metric: Metric, tolerance: number): SlowRank[] {
  const parts = all.filter(({ metrics }) => metrics[name]?.value > 0);
  if (parts.length < 2) return [];
  // Logarithms of time, so that more is slower for rates too.
  const timeOf = (value: number): number => Math.log(value) * (metric.better === "higher" ? -1 : 1);
  const times = parts.map(({ metrics }) => timeOf(metrics[name].value));
  // The faster of the two middle ranks, so that one of two can be slow.
  const byTime = parts.toSorted((a, b) => timeOf(a.metrics[name].value) - timeOf(b.metrics[name].value));
  const model = byTime[Math.floor((parts.length - 1) / 2)];
  const typical = model.metrics[name].value;
  const scatter = percentile(
    times.map((time) => Math.abs(time - timeOf(typical))),
    50,
  );
  const limit = Math.max(
    Math.log1p(tolerance),
    parts.length >= FEWEST_FOR_SCATTER ? OUTLIER_MADS * scatter : 0,
  );

  const isSlowerIn = (part: RankCase, at: number): boolean => {
    const [own, other] = [part.repeats[at], model.repeats[at]];
    if (!metric.distribution) return timeOf(Number(own.values[name])) > timeOf(Number(other?.values[name]));
    const [mine, theirs] = [own, other].map((each) => each?.digests[metric.distribution as string]?.median);
    return mine !== undefined && theirs !== undefined && mine[0] > theirs[1];
  };
  const isSteady = (part: RankCase): boolean =>
    part.repeats.filter((_, at) => isSlowerIn(part, at)).length > part.repeats.length / 2;
  return parts
    .filter((part, at) => times[at] - timeOf(typical) > limit && isSteady(part))
    .map(({ rank: { rank, host }, name: label, metrics }) => {
      return { rank, host, case: label, metric: name, value: metrics[name].value, typical };
    });
}
