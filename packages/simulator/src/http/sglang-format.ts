import type { DueFaults } from "../faults.js";
import type { RequestRecord } from "../request-log.js";
import { nowMs } from "../system-clock.js";
import type { Format, Output } from "./output.js";

/** SGLang's /generate, in which each event repeats all the output so far. */
export class SglangFormat implements Format {
  private text = "";
  private ids = "";

  constructor(
    private readonly output: Output,
    private readonly record: RequestRecord,
    private readonly faults: DueFaults,
  ) {}

  opening(): string {
    return this.event(0, false);
  }

  tokens(from: number, to: number): string {
    this.text += this.output.text(from, to);
    for (let position = from; position < to; position++) {
      this.ids += `${position > 0 ? "," : ""}${this.output.idAt(position)}`;
    }
    const finishes = to === this.output.tokens && this.output.finishReason !== undefined;
    return this.event(to, finishes);
  }

  closing(): string[] {
    return this.output.tokens === 0 ? [this.event(0, true)] : [];
  }

  whole(): string {
    return this.tokens(0, this.output.tokens);
  }

  private event(tokens: number, finishes: boolean): string {
    const { id, promptTokens, cachedTokens, restoredTokens = 0, receivedAtMs } = this.record;
    const cacheDetails =
      cachedTokens > 0 ? `{"device":${cachedTokens - restoredTokens},"host":${restoredTokens}}` : "null";
    const counts = this.faults["no-usage"]
      ? ""
      : `"prompt_tokens":${promptTokens},"reasoning_tokens":0,"completion_tokens":${tokens},"cached_tokens":${cachedTokens},"cached_tokens_details":${cacheDetails},`;
    let reason = "null";
    let latency = "";
    if (finishes) {
      const stopped = this.output.finishReason === "stop";
      reason = stopped ? '{"type":"stop","matched":0}' : `{"type":"length","length":${tokens}}`;
      latency = `,"e2e_latency":${(nowMs() - receivedAtMs) / 1000}`;
    }
    return `{"text":"${this.text}","output_ids":[${this.ids}],"meta_info":{"id":"${id}","finish_reason":${reason},${counts}"weight_version":"default","num_retractions":0,"dp_rank":null${latency}}}`;
  }
}
