import { Timeline } from "@llmkit/ranks";
import type { Measurement } from "@llmkit/results";
import type { RequestRecord } from "./record.js";
import type { Tally } from "./tally.js";

/** What one rank keeps of a repeat, beyond its own figures, so that those of all ranks can be worked out. */
export class RankShare {
  readonly #timelines = {
    requests: new Timeline(),
    good_requests: new Timeline(),
    input_tokens: new Timeline(),
    output_tokens: new Timeline(),
    mean_concurrency: new Timeline(),
  };
  readonly #span = { from: Infinity, to: 0 };
  readonly #arrivals = { from: Infinity, to: 0, count: 0 };

  constructor(
    private readonly rank: number,
    private readonly openLoop: boolean,
  ) {}

  add(record: RequestRecord, inputTokens: number, isGood: boolean): void {
    const { sentAtMs, endedAtMs, ttftMs, outputTokens = 0, eventAtMs = [], eventTokens = [] } = record;
    const { requests, good_requests, input_tokens, output_tokens, mean_concurrency } = this.#timelines;
    widen(this.#span, sentAtMs, endedAtMs);
    mean_concurrency.add((endedAtMs - sentAtMs) / 1000, sentAtMs, endedAtMs);
    if (record.sendDelayMs !== undefined) {
      widen(this.#arrivals, sentAtMs, sentAtMs);
      this.#arrivals.count++;
    }
    if (record.failure) return;
    // A request counts as its tokens come: before the first, it may only be waiting in a queue.
    const fromMs = sentAtMs + (ttftMs ?? 0);
    requests.add(1, fromMs, endedAtMs);
    good_requests.add(Number(isGood), fromMs, endedAtMs);
    input_tokens.add(inputTokens, fromMs, endedAtMs);
    for (const [event, tokens] of eventTokens.entries())
      output_tokens.add(tokens, sentAtMs + eventAtMs[event]);
    const unstreamed = eventTokens.reduce((left, tokens) => left - tokens, outputTokens);
    output_tokens.add(unstreamed, fromMs, endedAtMs);
  }

  figures({ totals, finished }: Tally): Pick<Measurement, "spans" | "forMerge"> {
    const timelines = Object.entries(this.#timelines);
    const steps = Object.fromEntries(timelines.map(([name, timeline]) => [name, timeline.toSteps()]));
    const spans = Object.fromEntries(timelines.map(([name]) => [name, inSeconds(this.#span)]));
    if (this.#arrivals.count > 0) {
      const [startS, endS] = inSeconds(this.#arrivals);
      spans.achieved_request_rate = [startS, endS];
      // A rate counts gaps, and the run's first request follows none.
      const amounts = [this.#arrivals.count - Number(this.rank === 0)];
      steps.achieved_request_rate = { startS, stepS: endS - startS, amounts };
    }
    const weights = { cached_share: totals.input, goodput_share: finished };
    return { spans, forMerge: { steps, weights, openLoop: this.openLoop } };
  }
}

interface Span {
  from: number;
  to: number;
}

function widen(span: Span, from: number, to: number): void {
  span.from = Math.min(span.from, from);
  span.to = Math.max(span.to, to);
}

function inSeconds({ from, to }: Span): [number, number] {
  return [from / 1000, to / 1000];
}
