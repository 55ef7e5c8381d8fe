import { percentile } from "@llmkit/stats";
import type { Distribution } from "./distribution.js";
import type { Case, Metric, MetricDefinition, Repeat, Sample, Warning } from "./document.js";

/** What one repeat measured. */
export interface Measurement {
  startedAt: Date;
  durationS: number;
  complete: boolean;
  /** By metric name, for each metric that does not come from a distribution. */
  values: Record<string, number | undefined>;
  distributions?: Record<string, Distribution>;
  perSecond?: Record<string, number[]>;
  spans?: Repeat["spans"];
  samples?: Sample[];
  forMerge?: Repeat["forMerge"];
}

export interface BuildCaseOptions extends Pick<Case, "name" | "source" | "params" | "settings"> {
  metrics: Record<string, MetricDefinition>;
  measurements: readonly Measurement[];
  /** The case is incomplete with fewer measurements than this. Default: as many as there are. */
  plannedRepeats?: number;
}

/** Combines repeats as each metric says, and warns of percentiles that rest on too few samples. */
export function buildCase(options: BuildCaseOptions): { case: Case; warnings: Warning[] } {
  const { name, source, params, settings, measurements, plannedRepeats = measurements.length } = options;
  const whole = measurements.filter((each) => each.complete);
  // A repeat that was cut short counts in sums, so no failure is lost, but in a median only if it is all there is.
  const typical = whole.length > 0 ? whole : measurements;

  const metrics: Record<string, Metric> = {};
  const thin = new Map<string, string[]>();
  for (const [key, definition] of Object.entries(options.metrics)) {
    const counted = ["median", "mean"].includes(definition.overRepeats) ? typical : measurements;
    const values = measurements.map((each) =>
      counted.includes(each) ? runValue(each, key, definition) : undefined,
    );
    const runs = values.filter(isFiniteNumber);
    if (runs.length === 0) continue;
    metrics[key] = { value: combine[definition.overRepeats](runs), ...definition, runs };
    if (runs.length < values.length)
      metrics[key].runRepeats = [...values.keys()].filter((i) => isFiniteNumber(values[i]));
    const shortage = sampleShortage(definition, counted);
    if (shortage) thin.set(shortage, [...(thin.get(shortage) ?? []), key]);
  }

  const complete = whole.length > 0 && whole.length === measurements.length && whole.length >= plannedRepeats;
  const shortages = [...thin].map(([shortage, keys]) => `${keys.join(", ")} (${shortage})`);
  const warning: Warning = {
    code: "few-samples",
    severity: "note",
    message: `too few samples for ${shortages.join("; ")}`,
    case: name,
  };
  return {
    case: { name, source, complete, params, settings, metrics, repeats: measurements.map(toRepeat) },
    warnings: shortages.length > 0 ? [warning] : [],
  };
}

const combine: Record<MetricDefinition["overRepeats"], (runs: number[]) => number> = {
  median: (runs) => percentile(runs, 50),
  mean: (runs) => combine.sum(runs) / runs.length,
  sum: (runs) => runs.reduce((sum, value) => sum + value),
  max: (runs) => percentile(runs, 100),
};

function runValue(measurement: Measurement, key: string, definition: MetricDefinition): number | undefined {
  if (definition.distribution === undefined) return measurement.values[key];
  const distribution = measurement.distributions?.[definition.distribution];
  return definition.percentile === undefined
    ? distribution?.mean
    : distribution?.percentile(definition.percentile);
}

/** A percentile needs at least one sample beyond it: 10 samples for p90, 100 for p99. */
function sampleShortage(
  definition: MetricDefinition,
  measurements: readonly Measurement[],
): string | undefined {
  const { distribution, percentile: p } = definition;
  if (distribution === undefined || p === undefined || p === 0 || p === 100) return undefined;
  const needed = Math.ceil(100 / Math.min(p, 100 - p) - 1e-6);
  const counts = measurements.map((each) => each.distributions?.[distribution]?.count || Infinity);
  const fewest = percentile(counts, 0);
  return fewest < needed ? `${fewest} of the ${needed} needed` : undefined;
}

function toRepeat({
  startedAt,
  durationS,
  complete,
  perSecond = {},
  spans,
  distributions = {},
  samples = [],
  forMerge,
}: Measurement): Repeat {
  const filled = Object.entries(distributions).filter(([, distribution]) => distribution.count > 0);
  return {
    startedAt: startedAt.toISOString(),
    durationS,
    complete,
    perSecond,
    ...(spans && { spans }),
    distributions: Object.fromEntries(filled.map(([key, distribution]) => [key, distribution.toJSON()])),
    ...(samples.length > 0 ? { samples } : {}),
    ...(forMerge && { forMerge }),
  };
}

function isFiniteNumber(value: number | undefined): value is number {
  return Number.isFinite(value);
}
