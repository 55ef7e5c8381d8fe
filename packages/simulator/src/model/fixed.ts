import type { KvPool } from "./kv-pool.js";
import { cachedTokensOf, type ScheduledRequest, type Scheduler } from "./scheduler.js";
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

  submit(submitted: ScheduledRequest): () => void {
    const { ttftMs, tpotMs } = this.settings;
    const firstMs = submitted.arrivedAtMs + ttftMs;
    // Cancelling drops this reference, so that a distant timer does not keep the request in memory.
    let request: ScheduledRequest | undefined = submitted;
    let generated = 0;
    const end = (): void => {
      if (request) this.running--;
      request = undefined;
    };
    const makeToken = (): void => {
      const current = request;
      if (!current) return;
      const dueMs = firstMs + generated * tpotMs;
      generated++;
      if (generated < current.outputTokens) this.clock.at(firstMs + generated * tpotMs, makeToken);
      else end();
      current.onToken(dueMs);
    };

    this.running++;
    const hit = this.pool.visit(request.prompt, request.corruptsRestore);
    request.onStart(cachedTokensOf(hit.hitTokens, request.prompt.length), submitted.arrivedAtMs, hit);
    this.clock.at(firstMs, makeToken);
    return end;
  }
}
