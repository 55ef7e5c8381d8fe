import { Distribution, type Measurement, servingLatencies } from "@llmkit/results";
import type { Outcome } from "../sender/messages.js";
import type { RequestRecord } from "./record.js";
import { Trend } from "./trend.js";

export interface Limits {
  ttftMs: number;
  tpotMs: number;
}

/** A busy client reads an odd short reply in one piece. Up to this share, such replies are judged by TTFT alone. */
const MAX_UNJUDGED_SHARE = 0.05;

/** Adds up one repeat in bounded memory. A failed request adds to nothing but the failures and the time. */
export class Tally {
  readonly #limits: Limits;
  readonly distributions = {
    ttft_ms: new Distribution(),
    tpot_ms: new Distribution(),
    itl_ms: new Distribution(),
    e2e_ms: new Distribution(),
    send_delay_ms: new Distribution(),
  };
  readonly totals = { completed: 0, failed: 0, good: 0, input: 0, output: 0, cached: 0 };
  /** Completed requests with something that the warnings must mention. */
  readonly oddities = {
    noInputCount: 0,
    noOutputCount: 0,
    offLength: 0,
    short: 0,
    long: 0,
    buffered: 0,
    bundled: 0,
    unstreamed: 0,
  };
  readonly #perSecond = { requests: [0], good_requests: [0], input_tokens: [0], output_tokens: [0] };
  readonly #arrivals = { count: 0, first: Infinity, last: 0 };
  readonly #waits = new Trend();
  #firstSend = Infinity;
  #lastEnd = 0;
  #inFlightMs = 0;
  #connectMs?: number;
  #reportsCache = false;
  /** Buffered replies that may or may not have met the TPOT limit. */
  #unjudged = 0;
  #unknown = { input: false, output: false };

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get finished(): number {
    return this.totals.completed + this.totals.failed;
  }

  /** Whether scheduled requests waited ever longer. In a queue, the slope is the excess of arrivals over service. */
  get queueGrows(): boolean {
    const line = this.#waits.line;
    return line !== undefined && line.slope > 0.03 && line.fit > 0.5 && line.rise > this.#limits.ttftMs / 10;
  }

  /** Whether most replies were buffered. The others then came the same way, and were only slower to pass. */
  get isBuffered(): boolean {
    return this.oddities.buffered > this.distributions.tpot_ms.count;
  }

  /** Whether buffering hides if the TPOT limit was met. */
  get hidesTpotLimit(): boolean {
    return this.#unjudged > MAX_UNJUDGED_SHARE * this.finished;
  }

  /** Returns whether the request met the limits. */
  add(
    record: RequestRecord,
    { connectMs, plannedInputTokens }: Pick<Outcome, "connectMs" | "plannedInputTokens">,
  ): boolean {
    const goodBefore = this.totals.good;
    const { sentAtMs, endedAtMs, sendDelayMs } = record;
    this.#firstSend = Math.min(this.#firstSend, sentAtMs);
    this.#lastEnd = Math.max(this.#lastEnd, endedAtMs);
    this.#inFlightMs += endedAtMs - sentAtMs;
    if (connectMs !== undefined) this.#connectMs = Math.max(this.#connectMs ?? 0, connectMs);
    if (sendDelayMs !== undefined) {
      this.distributions.send_delay_ms.record(sendDelayMs);
      const arrivals = this.#arrivals;
      arrivals.count++;
      arrivals.first = Math.min(arrivals.first, sentAtMs);
      arrivals.last = Math.max(arrivals.last, sentAtMs);
    }
    if (record.failure) this.totals.failed++;
    else {
      this.#addCounts(record, plannedInputTokens);
      this.#addTimes(record);
    }
    return this.totals.good > goodBefore;
  }

  figures(): Pick<Measurement, "durationS" | "values" | "distributions" | "perSecond"> {
    const { completed, failed, good, cached } = this.totals;
    const durationS = Math.max(0, this.#lastEnd - this.#firstSend) / 1000;
    // A total that lacks some requests' tokens would be wrong, so it is left out.
    const input = this.#unknown.input ? undefined : this.totals.input;
    const output = this.#unknown.output ? undefined : this.totals.output;
    const rate = (amount?: number): number | undefined =>
      amount === undefined ? undefined : amount / durationS;
    const hasTokenTimes = this.oddities.unstreamed === 0 && !this.isBuffered;
    const judged = hasTokenTimes && !this.hidesTpotLimit;
    const distributions = this.isBuffered
      ? { ...this.distributions, tpot_ms: new Distribution(), itl_ms: new Distribution() }
      : this.distributions;
    const { good_requests, ...otherSeries } = this.#perSecond;
    const perSecond = judged ? this.#perSecond : otherSeries;
    const { count, first, last } = this.#arrivals;
    const seconds = Math.floor(this.#lastEnd / 1000) + 1;
    const padded = (series: number[]): number[] => Array.from({ length: seconds }, (_, i) => series[i] ?? 0);
    const fullest = this.#perSecond.output_tokens.reduce((most, tokens) => Math.max(most, tokens));
    return {
      durationS,
      values: {
        completed,
        failed_requests: failed,
        buffered_requests: this.oddities.buffered || undefined,
        input_tokens: input,
        output_tokens: output,
        cached_tokens: this.#reportsCache ? cached : undefined,
        cached_share: this.#reportsCache && input ? cached / input : undefined,
        duration_s: durationS,
        requests_per_s: rate(completed),
        input_tokens_per_s: rate(input),
        output_tokens_per_s: rate(output),
        // Under two seconds there may be no whole second to be the peak.
        peak_output_tokens_per_s: hasTokenTimes && completed > 0 && durationS >= 2 ? fullest : undefined,
        goodput_per_s: judged ? rate(good) : undefined,
        goodput_share: judged ? good / this.finished : undefined,
        ...Object.fromEntries(
          servingLatencies.map((name) => [`${name}_std_ms`, distributions[`${name}_ms`].stdDev]),
        ),
        mean_concurrency: this.#inFlightMs / 1000 / durationS,
        achieved_request_rate: count > 1 ? (1000 * (count - 1)) / (last - first) : undefined,
        connect_max_ms: this.#connectMs,
      },
      distributions,
      perSecond: Object.fromEntries(
        Object.entries(perSecond).map(([name, series]) => [name, padded(series)]),
      ),
    };
  }

  #addCounts(record: RequestRecord, plannedInput?: number): void {
    const { inputTokens, outputTokens, cachedTokens, endedAtMs } = record;
    const { totals, oddities } = this;
    const input = inputTokens ?? plannedInput;
    totals.completed++;
    totals.input += input ?? 0;
    totals.output += outputTokens ?? 0;
    // SGLang leaves the field out when nothing was cached.
    totals.cached += cachedTokens ?? 0;
    this.#reportsCache ||= cachedTokens !== undefined;
    this.#unknown.input ||= input === undefined;
    this.#unknown.output ||= outputTokens === undefined;
    if (inputTokens === undefined) oddities.noInputCount++;
    else if (plannedInput !== undefined && inputTokens !== plannedInput) oddities.offLength++;
    if (!record.counted) oddities.noOutputCount++;
    else if ((outputTokens ?? 0) < record.maxTokens) oddities.short++;
    else if ((outputTokens ?? 0) > record.maxTokens) oddities.long++;
    addAt(this.#perSecond.requests, endedAtMs, 1);
    addAt(this.#perSecond.input_tokens, endedAtMs, input ?? 0);
  }

  #addTimes({
    sentAtMs,
    sendDelayMs,
    endedAtMs,
    ttftMs,
    tpotMs,
    buffered,
    e2eMs,
    eventAtMs,
    eventTokens,
    outputTokens = 0,
  }: RequestRecord): void {
    const { ttft_ms, tpot_ms, itl_ms, e2e_ms } = this.distributions;
    if (e2eMs !== undefined) e2e_ms.record(e2eMs);
    if (ttftMs === undefined || !eventAtMs || !eventTokens) {
      this.oddities.unstreamed++;
      addAt(this.#perSecond.output_tokens, endedAtMs, outputTokens);
      return;
    }
    ttft_ms.record(ttftMs);
    if (tpotMs !== undefined) tpot_ms.record(tpotMs);
    for (let i = 0, previous = ttftMs; i < eventAtMs.length; i++) {
      const tokens = eventTokens[i];
      if (tokens === 0) continue;
      addAt(this.#perSecond.output_tokens, sentAtMs + eventAtMs[i], tokens);
      if (i > 0 && !buffered) itl_ms.record((eventAtMs[i] - previous) / tokens, tokens);
      previous = eventAtMs[i];
    }
    // One token more than events is usually the end-of-text token.
    const streamed = eventTokens.reduce((sum, tokens) => sum + tokens);
    if (buffered) this.oddities.buffered++;
    else if (streamed - 1 > 1.25 * eventAtMs.length) this.oddities.bundled++;
    // A user waits for a free slot too.
    const waitMs = ttftMs + (sendDelayMs ?? 0);
    if (sendDelayMs !== undefined) this.#waits.add(sentAtMs - sendDelayMs, waitMs);
    // Tokens that were never streamed have no time of their own.
    addAt(this.#perSecond.output_tokens, sentAtMs + ttftMs, Math.max(0, outputTokens - streamed));
    if (waitMs <= this.#limits.ttftMs && (tpotMs ?? 0) <= this.#limits.tpotMs) {
      // A buffered reply's tokens were generated, at the slowest, over the whole time until its last event.
      const maxDecodeMs = eventAtMs[eventAtMs.length - 1];
      if (buffered && maxDecodeMs > this.#limits.tpotMs * (streamed - 1)) this.#unjudged++;
      this.totals.good++;
      addAt(this.#perSecond.good_requests, endedAtMs, 1);
    }
  }
}

function addAt(series: number[], atMs: number, amount: number): void {
  const second = Math.floor(Math.max(0, atMs) / 1000);
  while (series.length <= second) series.push(0);
  series[second] += amount;
}
