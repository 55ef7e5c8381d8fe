// Computes one repeat's figures from its trial. A figure that is not known comes out as NaN, and the result omits it.
import { GIB, sum } from "@llmkit/core";
import type { Measurement } from "@llmkit/results";
import { summarize } from "@llmkit/stats";
import type { Direction } from "../engines/engine.js";
import type { CaseSpec } from "./case-spec.js";
import { directions, roundStatistics } from "./metrics.js";
import type { Phase } from "./phase.js";
import type { Trial } from "./trial.js";

type FullMeasurement = Required<Omit<Measurement, "samples">>;

/** One direction of a phase. */
interface TimedDirection {
  phase: Phase;
  direction: Direction;
  /** The time of the flush, where the rates have to include it, and otherwise 0. */
  flushS: number;
}

/** `bypassedPageCache` says that the trial's I/O is known to have gone straight to the storage. */
export function measurementOf(trial: Trial, spec: CaseSpec, bypassedPageCache: boolean): Measurement {
  const { faults, phases, flushMs } = trial;
  const measurement: FullMeasurement = {
    startedAt: trial.startedAt,
    durationS: trial.seconds,
    complete: !trial.isStopped,
    values: { flush_ms: flushMs, failed_pages: faults.failedPages, corrupt_pages: faults.corruptPages },
    distributions: {},
    perSecond: {},
    spans: {},
    forMerge: { steps: {}, weights: {} },
  };
  for (const direction of directions) {
    const phase = phases.find(({ totals }) => totals[direction].pages > 0);
    if (!phase) continue;
    // Through the page cache, nothing is known to be written until the flush ends.
    const includesFlush = direction === "write" && !bypassedPageCache;
    const timed = { phase, direction, flushS: includesFlush ? (flushMs ?? NaN) / 1000 : 0 };
    addDirectionValues(measurement, timed, spec);
    addTimeSeries(measurement, timed, spec);
  }
  addOverallValues(measurement, phases);

  const { values } = measurement;
  if (spec.tokens && values.read_iops) {
    values.restored_tokens_per_s = (values.read_iops * spec.tokens.perPage) / spec.tokens.parts;
    values.estimated_prompt_load_ms = (1000 * spec.tokens.promptPages) / values.read_iops;
  }
  return spec.ranks ? measurement : { ...measurement, forMerge: undefined };
}

function addDirectionValues(
  { values, distributions, forMerge }: FullMeasurement,
  { phase, direction, flushS }: TimedDirection,
  { workload }: CaseSpec,
): void {
  const totals = phase.totals[direction];
  const seconds = phase.seconds + flushS;
  const gib = totals.bytes / GIB;
  values[`${direction}_gib_per_s`] = gib / seconds;
  values[`${direction}_iops`] = totals.pages / seconds;
  values[`${direction}_bytes`] = totals.bytes;
  values[`${direction}_achieved_depth`] = totals.latencySumMs / 1000 / phase.seconds;
  // In a mixed phase, the CPU time of the reads cannot be told from that of the writes.
  if (workload !== "mixed") values[`${direction}_cpu_s_per_gib`] = (phase.usage?.cpuS ?? NaN) / gib;
  forMerge.weights[`${direction}_cpu_s_per_gib`] = gib;
  distributions[`${direction}_latency_ms`] = totals.latencyMs;
  if (totals.roundRates.length > 0) {
    const rates = summarize(totals.roundRates, { method: "floor-index" });
    for (const statistic of roundStatistics) {
      values[`${direction}_round_${statistic}_gib_per_s`] = rates[statistic] / GIB;
    }
    values[`${direction}_rounds`] = rates.count;
  }
}

/** Adds the work over time, once in each unit that a rate is given in. Merging ranks computes the rates from these. */
function addTimeSeries(
  { perSecond, spans, forMerge }: FullMeasurement,
  { phase, direction, flushS }: TimedDirection,
  { pageBytes, tokens }: CaseSpec,
): void {
  const totals = phase.totals[direction];
  const startS = (phase.startMs - phase.repeatStartMs) / 1000;
  // A trial that stopped before its flush has no flush time, so its series end with the phase.
  const seconds = phase.seconds + (flushS || 0);
  const bytesPerUnit = { [`${direction}_gib`]: GIB, [`${direction}_pages`]: pageBytes };
  if (tokens && direction === "read")
    bytesPerUnit.restored_tokens = (pageBytes * tokens.parts) / tokens.perPage;

  for (const [series, unitBytes] of Object.entries(bytesPerUnit)) {
    perSecond[series] = totals.bytesBySecond.map((bytes) => bytes / unitBytes);
    spans[series] = [startS, startS + seconds];
    if (flushS > 0) {
      // When cached writes reach the device is not known, so they count evenly until the flush ends.
      forMerge.steps[series] = { startS, stepS: seconds, amounts: [totals.bytes / unitBytes] };
    } else if (totals.timeline) {
      forMerge.steps[series] = totals.timeline.toSteps(unitBytes, startS);
    }
  }
}

/** Adds the figures that cover reads and writes together. */
function addOverallValues({ values, forMerge }: FullMeasurement, phases: readonly Phase[]): void {
  const total = (amountOf: (phase: Phase) => number): number => sum(phases.map(amountOf));
  const seconds = total((phase) => phase.seconds);
  const latencySumMs = total(({ totals }) => totals.read.latencySumMs + totals.write.latencySumMs);
  const gib = total(({ totals }) => (totals.read.bytes + totals.write.bytes) / GIB);
  const readPages = total(({ totals }) => totals.read.pages);
  const verifiedPages = total(({ totals }) => totals.read.verifiedPages);

  values.completed = total(({ totals }) => totals.read.pages + totals.write.pages);
  values.achieved_depth = latencySumMs / 1000 / seconds;
  values.cpu_s_per_gib = total(({ usage }) => usage?.cpuS ?? NaN) / gib;
  values.verified_pages = verifiedPages;
  values.verified_percent = (100 * verifiedPages) / readPages;
  forMerge.weights.cpu_s_per_gib = gib;
  forMerge.weights.verified_percent = readPages;
}

/** Leaves out the figures that depend on how fast the reads were. What was read and verified still counts. */
export function withoutReadSpeed(measurement: Measurement): Measurement {
  const { values, distributions, perSecond, spans, forMerge } = measurement;
  return {
    ...measurement,
    values: omitReadSpeed(values),
    distributions: omitReadSpeed(distributions),
    perSecond: omitReadSpeed(perSecond),
    spans: omitReadSpeed(spans),
    forMerge: forMerge && {
      ...forMerge,
      steps: omitReadSpeed(forMerge.steps),
      weights: omitReadSpeed(forMerge.weights),
    },
  };
}

function omitReadSpeed<Value>(figures: Record<string, Value> = {}): Record<string, Value> {
  return Object.fromEntries(Object.entries(figures).filter(([name]) => !dependsOnReadSpeed(name)));
}

function dependsOnReadSpeed(name: string): boolean {
  return (
    name !== "read_bytes" &&
    /^(read_|restored_tokens|estimated_prompt_load|load_|(max|failed)_speed_up)/.test(name)
  );
}
