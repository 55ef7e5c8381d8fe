import type { KvPool } from "./kv-pool.js";
import { cachedTokensOf, type Job, type Scheduler } from "./scheduler.js";
import type { Clock } from "./timeline.js";

/** Token `n`, counted from 0, is due `ttftMs + n * tpotMs` after arrival, whatever the load. */
export class FixedScheduler implements Scheduler {
  running = 0;
  readonly waiting = 0;

  constructor(
    private readonly settings: { ttftMs: number; tpotMs: number },
    private readonly pool: KvPool,
    private readonly clock: Clock,
  ) {}

  submit(submitted: Job): () => void {
    const { ttftMs, tpotMs } = this.settings;
    const firstMs = submitted.arrivedAtMs + ttftMs;
    // Dropped on cancelling, so that a distant timer does not keep the request in memory.
    let job: Job | undefined = submitted;
    let made = 0;
    const end = (): void => {
      if (job) this.running--;
      job = undefined;
    };
    const makeToken = (): void => {
      const current = job;
      if (!current) return;
      const dueMs = firstMs + made++ * tpotMs;
      if (made < current.outputTokens) this.clock.at(firstMs + made * tpotMs, makeToken);
      else end();
      current.onToken(dueMs);
    };

    this.running++;
    job.onStart(cachedTokensOf(this.pool.visit(job.prompt), job.prompt.length));
    this.clock.at(firstMs, makeToken);
    return end;
  }
}
