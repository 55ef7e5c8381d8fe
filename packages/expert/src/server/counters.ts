/** Totals since the server started. Warm-up requests from llmkit's client are left out. */
export interface ServerStats {
  /** The requests that were answered. */
  requests: number;
  tokens: number;
  /** The requests that were refused, that failed, or that were cancelled while waiting. */
  failed: number;
  /** Summed over the answered requests, each from its message's arrival until its reply was ready. */
  requestMs: number;
  /** Wall time with at least one request in progress. */
  busyMs: number;
  /** `tokens` over `busyMs`, so that idle time does not dilute it. Absent before the first answer. */
  tokensPerSecond?: number;
}

export class Counters {
  readonly #totals = { requests: 0, tokens: 0, failed: 0, requestMs: 0, busyMs: 0 };
  #active = 0;
  // Busy time is booked when a request ends, so that a reading in mid-pass counts no time without its tokens.
  #bookedUntil = 0;

  begin(now: number): void {
    if (this.#active === 0) this.#bookedUntil = now;
    this.#active++;
  }

  /** `tokens` is undefined for a request that got no answer. */
  end(began: number, now: number, tokens: number | undefined): void {
    this.#active--;
    this.#totals.busyMs += now - this.#bookedUntil;
    this.#bookedUntil = now;
    if (tokens === undefined) return;
    this.#totals.requests++;
    this.#totals.tokens += tokens;
    this.#totals.requestMs += now - began;
  }

  fail(): void {
    this.#totals.failed++;
  }

  read(): ServerStats {
    return withRate(this.#totals);
  }
}

export function statsBetween(before: ServerStats, after: ServerStats): ServerStats {
  return withRate({
    requests: after.requests - before.requests,
    tokens: after.tokens - before.tokens,
    failed: after.failed - before.failed,
    requestMs: after.requestMs - before.requestMs,
    busyMs: after.busyMs - before.busyMs,
  });
}

function withRate(totals: ServerStats): ServerStats {
  const hasRate = totals.requests > 0 && totals.busyMs > 0;
  if (!hasRate) return { ...totals };
  return { ...totals, tokensPerSecond: (1000 * totals.tokens) / totals.busyMs };
}
