// Each metric's unit and how it combines. docs/bench-storage.md gives the formulas.
import {
  type Measurement,
  type MetricDefinition,
  rateMetric,
  ratioMetric,
  timeMetric,
  totalMetric,
} from "@llmkit/results";
import { summarize } from "@llmkit/stats";
import type { Direction } from "../engines/engine.js";
import { GIB } from "../limits.js";
import type { Phase } from "./phase.js";
import type { Shape } from "./shape.js";
import type { Trial } from "./trial.js";

type Figures = Required<Omit<Measurement, "samples">>;

export const directions: readonly Direction[] = ["write", "read"];
const roundFigures = ["mean", "min", "p25", "p50", "p75", "max"] as const;

const cpuCost: MetricDefinition = { ...ratioMetric("s/GiB"), better: "lower" };
const longest: MetricDefinition = { unit: "ms", overRepeats: "median", overRanks: "max", better: "lower" };
const depth: MetricDefinition = { unit: "requests", overRepeats: "median", overRanks: "sum" };

export const storageMetrics: Record<string, MetricDefinition> = {
  ...Object.fromEntries(
    directions.flatMap((way) => [
      [`${way}_gib_per_s`, { ...rateMetric("GiB/s", `${way}_gib`), primary: true }],
      [`${way}_iops`, rateMetric("pages/s", `${way}_pages`)],
      [`${way}_latency_mean_ms`, timeMetric(`${way}_latency`)],
      ...[50, 90, 99].map((p) => [`${way}_latency_p${p}_ms`, timeMetric(`${way}_latency`, p)]),
      ...roundFigures.map((name) => [
        `${way}_round_${name}_gib_per_s`,
        // Ranks do not keep step from round to round.
        { unit: "GiB/s", overRepeats: "median", overRanks: "none", better: "higher" },
      ]),
      [`${way}_rounds`, totalMetric("rounds")],
      [`${way}_bytes`, totalMetric("bytes")],
      [`${way}_achieved_depth`, depth],
      [`${way}_cpu_s_per_gib`, cpuCost],
    ]),
  ),
  flush_ms: longest,
  achieved_depth: depth,
  cpu_s_per_gib: cpuCost,
  restored_tokens_per_s: { ...rateMetric("tokens/s", "restored_tokens"), primary: true },
  estimated_prompt_load_ms: longest,
  completed: totalMetric("pages"),
  failed_pages: { ...totalMetric("pages"), better: "lower" },
  corrupt_pages: { ...totalMetric("pages"), better: "lower", primary: true },
  test_pages: totalMetric("pages"),
  verified_pages: totalMetric("pages"),
  verified_percent: ratioMetric("%"),
};

function phaseOf(trial: Trial, direction: Direction): Phase | undefined {
  return trial.phases.find((phase) => phase.flows[direction].pages > 0);
}

export function measurementOf(trial: Trial, shape: Shape, bypassed: boolean): Measurement {
  const { faults, phases, flushMs } = trial;
  const measurement: Figures = {
    startedAt: trial.startedAt,
    durationS: trial.seconds,
    complete: !trial.stopped,
    values: { flush_ms: flushMs, failed_pages: faults.failedPages, corrupt_pages: faults.corruptPages },
    distributions: {},
    perSecond: {},
    spans: {},
    forMerge: { steps: {}, weights: {} },
  };
  const { values } = measurement;
  for (const way of directions) {
    const phase = phaseOf(trial, way);
    // Through the page cache, nothing is known to be written until the flush ends.
    if (phase)
      addFlow(measurement, phase, way, shape, way === "write" && !bypassed ? (flushMs ?? NaN) / 1000 : 0);
  }
  const sum = (of: (phase: Phase) => number): number => phases.reduce((total, phase) => total + of(phase), 0);
  values.completed = sum(({ flows }) => flows.read.pages + flows.write.pages);
  values.achieved_depth =
    sum(({ flows }) => flows.read.busyMs + flows.write.busyMs) / 1000 / sum((phase) => phase.seconds);
  const { weights } = measurement.forMerge;
  weights.cpu_s_per_gib = sum(({ flows }) => (flows.read.bytes + flows.write.bytes) / GIB);
  weights.verified_percent = sum(({ flows }) => flows.read.pages);
  values.cpu_s_per_gib = sum(({ spent }) => spent?.cpuS ?? NaN) / weights.cpu_s_per_gib;
  values.verified_pages = sum(({ flows }) => flows.read.verifiedPages);
  values.verified_percent = (100 * values.verified_pages) / weights.verified_percent;
  if (shape.tokens && values.read_iops) {
    values.restored_tokens_per_s = values.read_iops * shape.tokens.perPage;
    values.estimated_prompt_load_ms = (1000 * shape.tokens.promptPages) / values.read_iops;
  }
  return shape.ranks ? measurement : { ...measurement, forMerge: undefined };
}

function addFlow(
  { values, distributions, perSecond, spans, forMerge }: Figures,
  phase: Phase,
  way: Direction,
  { workload, pageBytes, tokens }: Shape,
  extraS: number,
): void {
  const flow = phase.flows[way];
  const seconds = phase.seconds + extraS;
  values[`${way}_gib_per_s`] = flow.bytes / GIB / seconds;
  values[`${way}_iops`] = flow.pages / seconds;
  values[`${way}_bytes`] = flow.bytes;
  values[`${way}_achieved_depth`] = flow.busyMs / 1000 / phase.seconds;
  if (workload !== "mixed") values[`${way}_cpu_s_per_gib`] = (phase.spent?.cpuS ?? NaN) / (flow.bytes / GIB);
  forMerge.weights[`${way}_cpu_s_per_gib`] = flow.bytes / GIB;
  distributions[`${way}_latency_ms`] = flow.latencyMs;
  if (flow.roundRates.length > 0) {
    const rates = summarize(flow.roundRates, { method: "floor-index" });
    for (const name of roundFigures) values[`${way}_round_${name}_gib_per_s`] = rates[name] / GIB;
    values[`${way}_rounds`] = rates.count;
  }

  const bytesPerUnit = { [`${way}_gib`]: GIB, [`${way}_pages`]: pageBytes };
  if (tokens && way === "read") bytesPerUnit.restored_tokens = pageBytes / tokens.perPage;
  const startS = (phase.startedAt - phase.repeatStartedAt) / 1000;
  for (const [series, unit] of Object.entries(bytesPerUnit)) {
    perSecond[series] = flow.bytesBySecond.map((bytes) => bytes / unit);
    spans[series] = [startS, startS + (seconds || phase.seconds)];
    // When cached writes reach the device is not known, so they count evenly until the flush ends.
    if (extraS > 0) forMerge.steps[series] = { startS, stepS: seconds, amounts: [flow.bytes / unit] };
    else if (flow.timeline) forMerge.steps[series] = flow.timeline.toSteps(unit, startS);
  }
}

/** Without the figures that depend on how fast the reads were. What was read and verified still counts. */
export function withoutReadSpeed(measurement: Measurement): Measurement {
  const isKept = (name: string): boolean =>
    name === "read_bytes" || !/^(read_|restored_tokens|estimated_prompt_load)/.test(name);
  const kept = <Value>(figures: Record<string, Value> = {}): Record<string, Value> =>
    Object.fromEntries(Object.entries(figures).filter(([name]) => isKept(name)));
  const { values, distributions, perSecond, spans, forMerge } = measurement;
  return {
    ...measurement,
    values: kept(values),
    distributions: kept(distributions),
    perSecond: kept(perSecond),
    spans: kept(spans),
    forMerge: forMerge && { ...forMerge, steps: kept(forMerge.steps), weights: kept(forMerge.weights) },
  };
}
