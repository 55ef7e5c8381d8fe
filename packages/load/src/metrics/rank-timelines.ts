// What one rank keeps of a repeat beyond its own figures: when each amount of work was done. With these timelines,
// a merge can count only the time during which all ranks were sending.
import { sum } from "@llmkit/core";
import { Timeline } from "@llmkit/ranks";
import type { Measurement } from "@llmkit/results";
import type { RequestRecord } from "./record.js";
import type { Tally } from "./tally.js";
import { TimeSpan } from "./time-span.js";

export class RankTimelines {
  readonly #rank: number;
  readonly #openLoop: boolean;
  readonly #timelines = {
    requests: new Timeline(),
    good_requests: new Timeline(),
    input_tokens: new Timeline(),
    output_tokens: new Timeline(),
    mean_concurrency: new Timeline(),
  };
  readonly #span = new TimeSpan();
  readonly #scheduledSpan = new TimeSpan();
  #scheduledSends = 0;

  constructor(rank: number, openLoop: boolean) {
    this.#rank = rank;
    this.#openLoop = openLoop;
  }

  add(record: RequestRecord, inputTokens: number, isGood: boolean): void {
    const { sentAtMs, endedAtMs, ttftMs, outputTokens = 0, eventAtMs = [], eventTokens = [] } = record;
    const timelines = this.#timelines;
    this.#span.include(sentAtMs, endedAtMs);
    timelines.mean_concurrency.add((endedAtMs - sentAtMs) / 1000, sentAtMs, endedAtMs);
    if (record.sendDelayMs !== undefined) {
      this.#scheduledSpan.include(sentAtMs);
      this.#scheduledSends++;
    }
    if (record.failure) return;

    // A request counts from its first token on. Before that, it may only be waiting in a queue.
    const firstTokenAtMs = sentAtMs + (ttftMs ?? 0);
    timelines.requests.add(1, firstTokenAtMs, endedAtMs);
    timelines.good_requests.add(isGood ? 1 : 0, firstTokenAtMs, endedAtMs);
    timelines.input_tokens.add(inputTokens, firstTokenAtMs, endedAtMs);
    for (const [event, tokens] of eventTokens.entries()) {
      timelines.output_tokens.add(tokens, sentAtMs + eventAtMs[event]);
    }
    const unstreamedTokens = outputTokens - sum(eventTokens);
    timelines.output_tokens.add(unstreamedTokens, firstTokenAtMs, endedAtMs);
  }

  figures({ totals, finished }: Tally): Pick<Measurement, "spans" | "forMerge"> {
    const timelines = Object.entries(this.#timelines);
    const steps = Object.fromEntries(timelines.map(([name, timeline]) => [name, timeline.toSteps()]));
    const spans = Object.fromEntries(timelines.map(([name]) => [name, this.#span.inSeconds()]));
    if (this.#scheduledSends > 0) {
      const [startS, endS] = this.#scheduledSpan.inSeconds();
      // A rate counts the gaps between sends, and the run's first request, which is rank 0's, follows no gap.
      const gaps = this.#rank === 0 ? this.#scheduledSends - 1 : this.#scheduledSends;
      spans.achieved_request_rate = [startS, endS];
      steps.achieved_request_rate = { startS, stepS: endS - startS, amounts: [gaps] };
    }
    const weights = { cached_share: totals.input, goodput_share: finished };
    return { spans, forMerge: { steps, weights, openLoop: this.#openLoop } };
  }
}
