// Finds the ranks that did clearly worse than the rest, in a primary median time or a primary rate. A rank is slow
// if all of these hold:
// 1. It is slower than the median rank by more than the tolerance.
// 2. With five ranks or more, it is an outlier among them by Iglewicz and Hoaglin's modified z-score.
// 3. It is slower than the median rank in more than half of its repeats.
import { percentile } from "@llmkit/stats";
import type { Metric, SlowRank } from "../document.js";
import { uniqueBy } from "../unique.js";
import type { RankCase, RankRepeat } from "./types.js";

// The modified z-score is 0.6745 times a value's distance from the median, in median absolute deviations (MADs).
// Iglewicz and Hoaglin call a score above 3.5 an outlier.
const OUTLIER_MADS = 3.5 / 0.6745;
// The MAD of fewer ranks says nothing about their scatter.
const MIN_RANKS_FOR_OUTLIERS = 5;

/**
 * Each slow rank once, with its worst metric, and the slowest first.
 * `tolerance` is the share by which a rank may take longer than the typical one.
 */
export function findSlowRanks(parts: readonly RankCase[], tolerance: number): SlowRank[] {
  const metrics = new Map(parts.flatMap((part) => Object.entries(part.metrics)));
  // Ranks that were dealt different requests differ in their rates for that reason alone.
  const hasEqualWork = parts.every(({ settings }) => settings.split !== "dealt");

  const findings = [...metrics].flatMap(([name, metric]) => {
    const isMedianTime = metric.overRanks === "histogram" && metric.percentile === 50;
    const isComparableRate = metric.overRanks === "rate" && hasEqualWork;
    if (!metric.primary || !(isMedianTime || isComparableRate)) return [];
    return slowRanksIn(parts, name, metric, tolerance);
  });
  findings.sort((a, b) => slowdownOf(b) - slowdownOf(a));
  return uniqueBy(findings, ({ rank }) => rank);
}

/** How many times as slow as the typical rank this one is, whether its metric is a time or a rate. */
export function slowdownOf({ value, typical }: SlowRank): number {
  return Math.max(value / typical, typical / value);
}

function slowRanksIn(
  allParts: readonly RankCase[],
  name: string,
  metric: Metric,
  tolerance: number,
): SlowRank[] {
  const parts = allParts.filter(({ metrics }) => metrics[name]?.value > 0);
  if (parts.length < 2) return [];
  const logTimeOf = (part: RankCase): number => toLogTime(part.metrics[name].value, metric);

  // Of two middle ranks the faster one is typical, so that one of only two ranks can be slow.
  const fastestFirst = parts.toSorted((a, b) => logTimeOf(a) - logTimeOf(b));
  const typical = fastestFirst[Math.floor((parts.length - 1) / 2)];
  const lagOf = (part: RankCase): number => logTimeOf(part) - logTimeOf(typical);

  let maxLag = Math.log1p(tolerance);
  if (parts.length >= MIN_RANKS_FOR_OUTLIERS) {
    const deviations = parts.map((part) => Math.abs(lagOf(part)));
    maxLag = Math.max(maxLag, OUTLIER_MADS * percentile(deviations, 50));
  }

  return parts
    .filter((part) => lagOf(part) > maxLag && isSlowerInMostRepeats(part, typical, name, metric))
    .map((part) => ({
      rank: part.rank.rank,
      host: part.rank.host,
      case: part.name,
      metric: name,
      value: part.metrics[name].value,
      typical: typical.metrics[name].value,
    }));
}

/** The logarithm of a time, or of the inverse of a rate. A larger one is slower for both. */
function toLogTime(value: number, { better }: Metric): number {
  return better === "higher" ? -Math.log(value) : Math.log(value);
}

function isSlowerInMostRepeats(part: RankCase, typical: RankCase, name: string, metric: Metric): boolean {
  const slower = part.repeats.filter((repeat, index) =>
    isSlower(repeat, typical.repeats[index], name, metric),
  );
  return slower.length > part.repeats.length / 2;
}

/** A median counts as slower only if its interval lies wholly above that of the typical rank. */
function isSlower(own: RankRepeat, typical: RankRepeat | undefined, name: string, metric: Metric): boolean {
  if (metric.distribution) {
    const ownInterval = own.summaries[metric.distribution]?.medianInterval;
    const typicalInterval = typical?.summaries[metric.distribution]?.medianInterval;
    return (
      ownInterval !== undefined && typicalInterval !== undefined && ownInterval.low > typicalInterval.high
    );
  }
  const ownValue = own.values[name];
  const typicalValue = typical?.values[name];
  if (ownValue === undefined || typicalValue === undefined) return false;
  return toLogTime(ownValue, metric) > toLogTime(typicalValue, metric);
}
