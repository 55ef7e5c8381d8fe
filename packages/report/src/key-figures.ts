// The figures that a case's card, its row and its sweep show: the main metrics, the goodput and the tail latencies.
import type { Case, Metric } from "@llmkit/results";
import { min } from "d3-array";
import { isRate, mainMetrics, type NamedMetric, rangeText } from "./cases.js";
import { formatCount, joinPresent } from "./format.js";
import { getOwn } from "./lists.js";

/** The tail is the first of these that the case has. Other programs' files may lack the p99. */
const TAIL_PERCENTILES = [99, 95, 90];
/** The figures of an LLM server that are always shown, even if the case is judged by another. */
const SERVING_RATES = ["output_tokens_per_s", "goodput_per_s", "reported_goodput_per_s"];
const SERVING_MEDIANS = ["ttft_p50_ms", "tpot_p50_ms"];
const MEDIAN_SUFFIX = "_p50_ms";

/** The rates come first, and each median latency is followed by its tail. */
export function keyFigures(each: Case): NamedMetric[] {
  const main = mainMetrics(each);
  const rates = main.filter(isRate);
  const others = main.filter((named) => !isRate(named));
  const medians = others.some(isLatency) ? [] : mediansBehind(rates, each);
  const figures = [
    ...rates,
    ...namedMetrics(each, SERVING_RATES),
    ...[...others, ...medians].flatMap((named) => [named, ...tailOf(named, each)]),
  ];
  return distinct(figures);
}

/** The key figures that any of the cases has, such as a goodput that one of them could not measure. */
export function keyFiguresOfAny(cases: readonly Case[]): NamedMetric[] {
  const fullestFirst = cases.map(keyFigures).sort((a, b) => b.length - a.length);
  return distinct(fullestFirst.flat());
}

export function isLatency({ metric }: NamedMetric): boolean {
  return metric.unit === "ms" && metric.better === "lower";
}

/** The part of a metric's name before the first underscore, such as `read`. */
export function subjectOf({ name }: NamedMetric): string {
  return name.split("_")[0];
}

/** Says so if a percentile has no sample beyond it in some repeat, which makes it little more than the maximum. */
export function sampleShortage({ repeats }: Case, { distribution, percentile }: Metric): string | undefined {
  if (distribution === undefined || percentile === undefined || percentile <= 50) return undefined;
  const fewest = min(repeats, ({ distributions }) => getOwn(distributions, distribution)?.count || undefined);
  return shortageOf(fewest, percentile);
}

export function shortageOf(samples: number | undefined, percentile: number): string | undefined {
  if (samples === undefined || samples * (100 - percentile) >= 100) return undefined;
  return `only ${formatCount(samples, "sample")}`;
}

/** The small print of a figure in a table: its range over the repeats, and whether it has too few samples. */
export function figureNote(each: Case, metric: Metric): string | undefined {
  return joinPresent([rangeText(metric), sampleShortage(each, metric)], "; ") || undefined;
}

/** For a case that is judged by its rates alone. In a benchmark of storage, `read_latency_p50_ms` goes with the read rate. */
function mediansBehind(rates: NamedMetric[], each: Case): NamedMetric[] {
  const ofRates = rates.map((rate) => `${subjectOf(rate)}_latency${MEDIAN_SUFFIX}`);
  return namedMetrics(each, [...ofRates, ...SERVING_MEDIANS]);
}

function tailOf({ name }: NamedMetric, each: Case): NamedMetric[] {
  if (!name.endsWith(MEDIAN_SUFFIX)) return [];
  const names = TAIL_PERCENTILES.map((percentile) => name.replace(MEDIAN_SUFFIX, `_p${percentile}_ms`));
  return namedMetrics(each, names).slice(0, 1);
}

function namedMetrics({ metrics }: Case, names: string[]): NamedMetric[] {
  return names.flatMap((name) => {
    const metric = getOwn(metrics, name);
    return metric ? { name, metric } : [];
  });
}

function distinct(figures: NamedMetric[]): NamedMetric[] {
  return [...new Map(figures.map((named) => [named.name, named])).values()];
}
