// The metrics and the warnings of the trace workload.
import { GIB } from "@llmkit/core";
import {
  type Measurement,
  type MetricDefinition,
  timeMetric,
  totalMetric,
  typicalMetric,
  type Warning,
} from "@llmkit/results";
import { storageMetrics } from "../metrics.js";
import type { StorageSettings } from "../settings.js";
import type { Replay } from "./replay.js";
import type { TraceOutcome } from "./workload.js";

/** With fewer loads, their tail and the speed-up that rests on it are mostly chance. */
const MIN_TRUSTED_LOADS = 30;
/** In a replay the trace sets these, so they would be mistaken for the most that the disk gives. */
const RATES_OF_THE_DISK =
  /^((read|write)_(gib_per_s|iops|cpu_s_per_gib)|restored_tokens|estimated_prompt_load)/;

/** A search measures everything else at the speed-up that it found, so a faster disk can have the longer times. */
const JUDGED_IN_A_SEARCH = ["max_speed_up", "failed_pages", "corrupt_pages"];

/** At one speed-up the load times are the answer, and in a search the highest speed-up is. */
export function traceMetrics(isSearch: boolean): Record<string, MetricDefinition> {
  const metrics = { ...replayMetrics(), ...storageMetrics };
  if (!isSearch) return metrics;
  const definitions = Object.entries(metrics).map(([name, definition]): [string, MetricDefinition] => {
    const { better, primary, ...unjudged } = definition;
    return [name, JUDGED_IN_A_SEARCH.includes(name) ? definition : unjudged];
  });
  return Object.fromEntries(definitions);
}

function replayMetrics(): Record<string, MetricDefinition> {
  const loadTime = (percentile?: number): MetricDefinition => timeMetric("load_time", percentile);
  return {
    max_speed_up: { ...typicalMetric("x"), better: "higher", primary: true },
    failed_speed_up: typicalMetric("x"),
    speed_up: typicalMetric("x"),
    load_time_mean_ms: loadTime(),
    load_time_p50_ms: { ...loadTime(50), primary: true },
    load_time_p90_ms: loadTime(90),
    load_time_p99_ms: loadTime(99),
    load_late_percent: { ...typicalMetric("%"), better: "lower" },
    hit_percent: typicalMetric("%"),
    replayed_percent: typicalMetric("%"),
    replayed_loads: totalMetric("loads"),
    replayed_requests_per_s: typicalMetric("requests/s"),
    replayed_read_gib_per_s: typicalMetric("GiB/s"),
    replayed_write_gib_per_s: typicalMetric("GiB/s"),
  };
}

/** Turns the measurement of the reported replay's phase into that of a trace. */
export function withTraceFigures(measurement: Measurement, outcome: TraceOutcome | undefined): Measurement {
  const kept = Object.entries(measurement.values).filter(([name]) => !RATES_OF_THE_DISK.test(name));
  const values: Measurement["values"] = Object.fromEntries(kept);
  const distributions = { ...measurement.distributions };
  if (!outcome) return { ...measurement, values };

  const { replay, passed, failed, pageBytes } = outcome;
  const seconds = replay.lengthMs / 1000;
  values.speed_up = replay.speedUp;
  values.failed_speed_up = failed;
  if (failed !== undefined && measurement.complete && replay.loads > 0) values.max_speed_up = passed;
  values.hit_percent = 100 * outcome.hitRate;
  values.replayed_percent = (100 * replay.requests) / outcome.traceRequests;
  values.replayed_loads = replay.loads;
  values.replayed_requests_per_s = replay.requests / seconds;
  values.replayed_read_gib_per_s = (replay.duePages.read * pageBytes) / GIB / seconds;
  values.replayed_write_gib_per_s = (replay.duePages.write * pageBytes) / GIB / seconds;
  // The loads that never ended are the slowest, so the times of the others would be too good.
  if (replay.unfinishedLoads === 0) {
    distributions.load_time_ms = replay.loadTimeMs;
    values.load_late_percent = (100 * replay.lateLoads) / replay.loads;
  }
  return { ...measurement, values, distributions };
}

/** Each kind of warning is given once, for the first repeat that has it. */
export function traceWarnings(name: string, outcomes: TraceOutcome[], settings: StorageSettings): Warning[] {
  const warnings = new Map<string, Warning>();
  const warn = (code: string, severity: Warning["severity"], message: string): void => {
    if (!warnings.has(code)) warnings.set(code, { code, severity, message, case: name });
  };
  const isSearch = settings.speedUp === undefined;
  for (const { replay, failed } of outcomes) {
    const factor = Number(replay.speedUp.toPrecision(3));
    const speedUp = `a speed-up of ${factor}`;
    if (replay.failure && isSearch) {
      const advice = "a longer --duration lets the search go lower, unless single loads take too long";
      warn(
        "no-speed-up",
        "inconclusive",
        `even at ${speedUp}, ${describeFailure(replay, settings)}; ${advice}`,
      );
    } else if (replay.failure) {
      warn("replay-failed", "note", `at ${speedUp}, ${describeFailure(replay, settings)}`);
    } else if (isSearch && failed === undefined) {
      warn("no-speed-up", "inconclusive", `no replay failed, so the highest speed-up is above ${factor}`);
    }
    if (replay.loads < MIN_TRUSTED_LOADS) {
      const message = `the figures need ${MIN_TRUSTED_LOADS} loads, and the replay had ${replay.loads}; give a longer --duration or trace`;
      warn("few-loads", "inconclusive", message);
    }
  }
  return [...warnings.values()];
}

function describeFailure(
  { failure, loads, lateLoads, unfinishedLoads }: Replay,
  { maxLoadMs }: StorageSettings,
): string {
  if (unfinishedLoads > 0) {
    return `${unfinishedLoads} of ${loads} loads never ended, so the load times are left out`;
  }
  if (failure === "late-loads") return `${lateLoads} of ${loads} loads took over ${maxLoadMs} ms`;
  return `the ${failure === "reads-behind" ? "loads" : "stores"} came faster than the disk took them`;
}
