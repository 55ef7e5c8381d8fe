// Adds up the requests of one repeat into its figures, in bounded memory. docs/serving-metrics.md defines each figure.
// A failed request adds only to the failures, the duration and the concurrency.
import { maxOf, sum } from "@llmkit/core";
import { Distribution, type Measurement, type ServingValues } from "@llmkit/results";
import type { RequestOutcome } from "../sender/messages.js";
import type { RequestRecord } from "./record.js";
import { TimeSpan } from "./time-span.js";
import { Trend } from "./trend.js";

export interface LatencyLimits {
  ttftMs: number;
  tpotMs: number;
}

/** A busy client reads an odd short reply in one piece. Up to this share, such replies are judged by TTFT alone. */
const MAX_UNJUDGED_SHARE = 0.05;
/** A reply with more tokens an event than this, on average, is reported as bundled. */
const MAX_TOKENS_PER_EVENT = 1.25;
/** A shorter run may hold no whole second to be the peak. */
const MIN_DURATION_FOR_PEAK_S = 2;

// A queue grows when the wait for a first token rises with the time of arrival: steeply, steadily and by enough
// to matter. The slope is the share by which arrivals exceed what the server completes.
const MIN_QUEUE_SLOPE = 0.03;
const MIN_QUEUE_R_SQUARED = 0.5;
const MIN_QUEUE_RISE_IN_TTFT_LIMITS = 0.1;

/** Counts the completed requests that have something that the warnings must mention. */
export interface Anomalies {
  /** The server gave no count of the prompt's tokens, or of the output's. */
  noInputCount: number;
  noOutputCount: number;
  /** The server's count of the prompt is not the planned length. */
  inexactPrompt: number;
  shortOutput: number;
  longOutput: number;
  buffered: number;
  /** The events held several tokens each. */
  bundled: number;
  unstreamed: number;
}

export interface RepeatFigures extends Pick<Measurement, "durationS" | "distributions" | "perSecond"> {
  values: ServingValues;
}

export class Tally {
  readonly distributions = {
    ttft_ms: new Distribution(),
    tpot_ms: new Distribution(),
    itl_ms: new Distribution(),
    e2e_ms: new Distribution(),
    send_delay_ms: new Distribution(),
  };
  /** `good` counts the requests that met both limits. The last three are tokens. */
  readonly totals = { completed: 0, failed: 0, good: 0, input: 0, output: 0, cached: 0 };
  readonly anomalies: Anomalies = {
    noInputCount: 0,
    noOutputCount: 0,
    inexactPrompt: 0,
    shortOutput: 0,
    longOutput: 0,
    buffered: 0,
    bundled: 0,
    unstreamed: 0,
  };
  readonly #limits: LatencyLimits;
  readonly #perSecond = { requests: [0], good_requests: [0], input_tokens: [0], output_tokens: [0] };
  /** From the first send to the end of the last reply. */
  readonly #span = new TimeSpan();
  /** From the first scheduled send to the last. */
  readonly #scheduledSpan = new TimeSpan();
  /** The wait for a first token against the time at which the request was due. */
  readonly #waits = new Trend();
  #inFlightMs = 0;
  #maxConnectMs?: number;
  #reportsCache = false;
  #lacksInputTokens = false;
  #lacksOutputTokens = false;
  /** Buffered replies that may or may not have met the TPOT limit. */
  #unjudged = 0;

  constructor(limits: LatencyLimits) {
    this.#limits = limits;
  }

  get finished(): number {
    return this.totals.completed + this.totals.failed;
  }

  /** Whether scheduled requests waited ever longer. */
  get queueGrows(): boolean {
    const line = this.#waits.line;
    if (!line) return false;
    const minRiseMs = MIN_QUEUE_RISE_IN_TTFT_LIMITS * this.#limits.ttftMs;
    return line.slope > MIN_QUEUE_SLOPE && line.rSquared > MIN_QUEUE_R_SQUARED && line.rise > minRiseMs;
  }

  /** Whether most replies were buffered. The others then came the same way, and were only slower to pass. */
  get isBuffered(): boolean {
    return this.anomalies.buffered > this.distributions.tpot_ms.count;
  }

  /** Whether so many replies were buffered that nobody can tell if the TPOT limit was met. */
  get hidesTpotLimit(): boolean {
    return this.#unjudged > MAX_UNJUDGED_SHARE * this.finished;
  }

  /** Returns whether the request met the limits. */
  add(
    record: RequestRecord,
    { connectMs, plannedInputTokens }: Pick<RequestOutcome, "connectMs" | "plannedInputTokens">,
  ): boolean {
    const { sentAtMs, endedAtMs, sendDelayMs } = record;
    this.#span.include(sentAtMs, endedAtMs);
    this.#inFlightMs += endedAtMs - sentAtMs;
    if (connectMs !== undefined) this.#maxConnectMs = Math.max(this.#maxConnectMs ?? 0, connectMs);
    if (sendDelayMs !== undefined) {
      this.distributions.send_delay_ms.record(sendDelayMs);
      this.#scheduledSpan.include(sentAtMs);
    }
    if (record.failure) {
      this.totals.failed++;
      return false;
    }

    this.#addCounts(record, plannedInputTokens);
    if (record.e2eMs !== undefined) this.distributions.e2e_ms.record(record.e2eMs);
    if (!isStreamed(record)) {
      this.anomalies.unstreamed++;
      addAt(this.#perSecond.output_tokens, endedAtMs, record.outputTokens ?? 0);
      return false;
    }
    const streamedTokens = sum(record.eventTokens);
    this.#addTokenTimes(record, streamedTokens);
    return this.#judge(record, streamedTokens);
  }

  figures(): RepeatFigures {
    const { completed, failed, good, cached } = this.totals;
    const durationS = this.#span.lengthMs / 1000;
    const rateOf = (amount?: number): number | undefined =>
      amount === undefined ? undefined : amount / durationS;
    // A total that lacks some requests' tokens would be wrong, so it is left out.
    const input = this.#lacksInputTokens ? undefined : this.totals.input;
    const output = this.#lacksOutputTokens ? undefined : this.totals.output;
    const hasTokenTimes = this.anomalies.unstreamed === 0 && !this.isBuffered;
    const hasGoodput = hasTokenTimes && !this.hidesTpotLimit;
    const hasPeak = hasTokenTimes && completed > 0 && durationS >= MIN_DURATION_FOR_PEAK_S;
    const distributions = this.isBuffered
      ? { ...this.distributions, tpot_ms: new Distribution(), itl_ms: new Distribution() }
      : this.distributions;
    return {
      durationS,
      values: {
        completed,
        failed_requests: failed,
        buffered_requests: this.anomalies.buffered || undefined,
        input_tokens: input,
        output_tokens: output,
        cached_tokens: this.#reportsCache ? cached : undefined,
        cached_share: this.#reportsCache && input ? cached / input : undefined,
        duration_s: durationS,
        requests_per_s: rateOf(completed),
        input_tokens_per_s: rateOf(input),
        output_tokens_per_s: rateOf(output),
        peak_output_tokens_per_s: hasPeak ? maxOf(this.#perSecond.output_tokens) : undefined,
        goodput_per_s: hasGoodput ? rateOf(good) : undefined,
        goodput_share: hasGoodput ? good / this.finished : undefined,
        ttft_std_ms: distributions.ttft_ms.stdDev,
        tpot_std_ms: distributions.tpot_ms.stdDev,
        itl_std_ms: distributions.itl_ms.stdDev,
        e2e_std_ms: distributions.e2e_ms.stdDev,
        mean_concurrency: this.#inFlightMs / 1000 / durationS,
        achieved_request_rate: this.#achievedRate(),
        connect_max_ms: this.#maxConnectMs,
      },
      distributions,
      perSecond: this.#paddedSeries(hasGoodput),
    };
  }

  #achievedRate(): number | undefined {
    const gaps = this.distributions.send_delay_ms.count - 1;
    return gaps > 0 ? (1000 * gaps) / this.#scheduledSpan.lengthMs : undefined;
  }

  /** Each series with an entry for every second of the repeat. */
  #paddedSeries(hasGoodput: boolean): Record<string, number[]> {
    const seconds = Math.floor(this.#span.endMs / 1000) + 1;
    const padded: Record<string, number[]> = {};
    for (const [name, series] of Object.entries(this.#perSecond)) {
      if (name === "good_requests" && !hasGoodput) continue;
      padded[name] = Array.from({ length: seconds }, (_, second) => series[second] ?? 0);
    }
    return padded;
  }

  #addCounts(record: RequestRecord, plannedInput?: number): void {
    const { inputTokens, outputTokens, cachedTokens, endedAtMs } = record;
    const { totals, anomalies } = this;
    const input = inputTokens ?? plannedInput;
    totals.completed++;
    totals.input += input ?? 0;
    totals.output += outputTokens ?? 0;
    // SGLang leaves the field out when nothing was cached.
    totals.cached += cachedTokens ?? 0;
    this.#reportsCache ||= cachedTokens !== undefined;
    this.#lacksInputTokens ||= input === undefined;
    this.#lacksOutputTokens ||= outputTokens === undefined;

    if (inputTokens === undefined) anomalies.noInputCount++;
    else if (plannedInput !== undefined && inputTokens !== plannedInput) anomalies.inexactPrompt++;

    if (!record.counted) anomalies.noOutputCount++;
    else if ((outputTokens ?? 0) < record.maxTokens) anomalies.shortOutput++;
    else if ((outputTokens ?? 0) > record.maxTokens) anomalies.longOutput++;

    addAt(this.#perSecond.requests, endedAtMs, 1);
    addAt(this.#perSecond.input_tokens, endedAtMs, input ?? 0);
  }

  #addTokenTimes(record: StreamedRecord, streamedTokens: number): void {
    const { sentAtMs, ttftMs, tpotMs, buffered, eventAtMs, eventTokens, outputTokens = 0 } = record;
    const { ttft_ms, tpot_ms, itl_ms } = this.distributions;
    ttft_ms.record(ttftMs);
    if (tpotMs !== undefined) tpot_ms.record(tpotMs);
    let previousMs = ttftMs;
    for (let i = 0; i < eventAtMs.length; i++) {
      const tokens = eventTokens[i];
      if (tokens === 0) continue;
      addAt(this.#perSecond.output_tokens, sentAtMs + eventAtMs[i], tokens);
      if (i > 0 && !buffered) itl_ms.record((eventAtMs[i] - previousMs) / tokens, tokens);
      previousMs = eventAtMs[i];
    }
    // Tokens that were never streamed have no time of their own, so they count with the first.
    addAt(this.#perSecond.output_tokens, sentAtMs + ttftMs, Math.max(0, outputTokens - streamedTokens));

    // One token is set aside, since the end-of-text token usually has no event.
    const isBundled = streamedTokens - 1 > MAX_TOKENS_PER_EVENT * eventAtMs.length;
    if (buffered) this.anomalies.buffered++;
    else if (isBundled) this.anomalies.bundled++;
  }

  /** Counts the request towards goodput if it met both limits, and returns whether it did. */
  #judge(record: StreamedRecord, streamedTokens: number): boolean {
    const { sentAtMs, sendDelayMs, endedAtMs, ttftMs, tpotMs = 0, buffered, eventAtMs } = record;
    // A user waits for a free slot too.
    const waitMs = ttftMs + (sendDelayMs ?? 0);
    if (sendDelayMs !== undefined) this.#waits.add(sentAtMs - sendDelayMs, waitMs);
    const isGood = waitMs <= this.#limits.ttftMs && tpotMs <= this.#limits.tpotMs;
    if (!isGood) return false;

    // A buffered reply's tokens were generated, at the slowest, over the whole time until its last event.
    const maxDecodeMs = eventAtMs[eventAtMs.length - 1];
    if (buffered && maxDecodeMs > this.#limits.tpotMs * (streamedTokens - 1)) this.#unjudged++;
    this.totals.good++;
    addAt(this.#perSecond.good_requests, endedAtMs, 1);
    return true;
  }
}

type StreamedRecord = RequestRecord & Required<Pick<RequestRecord, "ttftMs" | "eventAtMs" | "eventTokens">>;

function isStreamed(record: RequestRecord): record is StreamedRecord {
  return record.ttftMs !== undefined && record.eventAtMs !== undefined && record.eventTokens !== undefined;
}

function addAt(series: number[], atMs: number, amount: number): void {
  const second = Math.floor(Math.max(0, atMs) / 1000);
  while (series.length <= second) series.push(0);
  series[second] += amount;
}
