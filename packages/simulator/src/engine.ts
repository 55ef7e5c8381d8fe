import { Metrics } from "./metrics.js";
import { BatchingScheduler } from "./model/batching.js";
import { FixedScheduler } from "./model/fixed.js";
import { KvPool } from "./model/kv-pool.js";
import type { Scheduler } from "./model/scheduler.js";
import type { Clock } from "./model/timeline.js";
import type { RequestLog } from "./request-log.js";
import type { Settings } from "./settings.js";

/** The state that the routes of one simulator share. */
export interface Engine {
  settings: Settings;
  clock: Clock;
  pool: KvPool;
  scheduler: Scheduler;
  metrics: Metrics;
  log?: RequestLog;
  /** The replies in progress. */
  replies: Set<{ abort(): void }>;
}

export function createEngine(settings: Settings, clock: Clock, log?: RequestLog): Engine {
  const pool = new KvPool(settings);
  const scheduler = new (settings.timing === "fixed" ? FixedScheduler : BatchingScheduler)(
    settings,
    pool,
    clock,
  );
  return { settings, clock, pool, scheduler, metrics: new Metrics(), log, replies: new Set() };
}
