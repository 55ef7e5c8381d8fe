import { Metrics } from "./metrics.js";
import { BatchingScheduler } from "./model/batching.js";
import { FixedScheduler } from "./model/fixed.js";
import { KvPool } from "./model/kv-pool.js";
import type { Scheduler } from "./model/scheduler.js";
import type { Clock } from "./model/timeline.js";
import type { RequestLog } from "./request-log.js";
import type { SimulatorSettings } from "./settings.js";

/** What the routes of one simulator share. */
export interface SimulatorState {
  settings: SimulatorSettings;
  clock: Clock;
  pool: KvPool;
  scheduler: Scheduler;
  metrics: Metrics;
  log?: RequestLog;
  /** The replies in progress. */
  replies: Set<{ abort(): void }>;
}

export function createState(settings: SimulatorSettings, clock: Clock, log?: RequestLog): SimulatorState {
  const pool = new KvPool(settings);
  const scheduler =
    settings.timing === "fixed"
      ? new FixedScheduler(settings, pool, clock)
      : new BatchingScheduler(settings, pool, clock);
  return { settings, clock, pool, scheduler, metrics: new Metrics(), log, replies: new Set() };
}
