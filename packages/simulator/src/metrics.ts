import type { KvPool } from "./model/kv-pool.js";
import type { Scheduler } from "./model/scheduler.js";
import type { RequestRecord } from "./request-log.js";
import type { Settings } from "./settings.js";

/** Counts of generation requests. */
export interface SimulatorStats {
  /** All that were read, refused ones too. */
  requests: number;
  /** Accepted and not yet ended, whether running or queued. */
  active: number;
  peakActive: number;
}

class Histogram {
  private readonly counts: number[];
  private sum = 0;

  constructor(private readonly bounds: number[]) {
    this.counts = new Array(bounds.length + 1).fill(0);
  }

  add(value: number): void {
    const bucket = this.bounds.findIndex((bound) => value <= bound);
    this.counts[bucket < 0 ? this.bounds.length : bucket]++;
    this.sum += value;
  }

  samples(labels: string): string[] {
    let total = 0;
    const buckets = this.counts.map((count, index) => {
      total += count;
      return `_bucket{${labels},le="${this.bounds[index] ?? "+Inf"}"} ${total}`;
    });
    return [`_sum{${labels}} ${this.sum}`, ...buckets, `_count{${labels}} ${total}`];
  }
}

const seconds = [0.001, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 1, 2, 4, 10, 20, 40, 100, 400];

/** Totals since the start, and their Prometheus text under SGLang's names. */
export class Metrics {
  readonly stats: SimulatorStats = { requests: 0, active: 0, peakActive: 0 };
  private ended = 0;
  private aborted = 0;
  private promptTokens = 0;
  private cachedTokens = 0;
  private outputTokens = 0;
  private readonly promptLengths = new Histogram([100, 300, 1000, 3000, 10_000, 30_000, 100_000]);
  private readonly ttft = new Histogram(seconds);
  private readonly e2e = new Histogram(seconds);

  begin(): void {
    this.stats.peakActive = Math.max(this.stats.peakActive, ++this.stats.active);
  }

  end({ promptTokens, cachedTokens, outputTokens, receivedAtMs, tokenAtMs, aborted }: RequestRecord): void {
    this.stats.active--;
    this.ended++;
    if (aborted) this.aborted++;
    this.promptTokens += promptTokens;
    this.cachedTokens += cachedTokens;
    this.outputTokens += outputTokens;
    this.promptLengths.add(promptTokens);
    if (outputTokens === 0) return;
    this.ttft.add((tokenAtMs[0] - receivedAtMs) / 1000);
    this.e2e.add((tokenAtMs[outputTokens - 1] - receivedAtMs) / 1000);
  }

  text({ model, kvTokens }: Settings, scheduler: Scheduler, pool: KvPool): string {
    const labels = `engine_type="unified",model_name="${model.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    const ranked = `${labels},moe_ep_rank="0",pp_rank="0",tp_rank="0"`;
    const family = (type: string, name: string, help: string, samples: string[]): string =>
      `# HELP sglang:${name} ${help}\n# TYPE sglang:${name} ${type}\n${samples.map((each) => `sglang:${name}${each}\n`).join("")}`;
    const gauge = (name: string, help: string, value: number): string =>
      family("gauge", name, help, [`{${ranked}} ${value}`]);
    const counter = (name: string, help: string, value: number): string =>
      family("counter", name, help, [`{${labels}} ${value}`]);
    const histogram = (name: string, help: string, values: Histogram): string =>
      family("histogram", name, help, values.samples(labels));

    return [
      gauge("num_running_reqs", "Requests that are running.", scheduler.running),
      gauge("num_queue_reqs", "Requests that are waiting.", scheduler.waiting),
      gauge("num_used_tokens", "KV tokens that requests hold.", pool.usedTokens),
      gauge("max_total_num_tokens", "Tokens in the KV pool.", kvTokens),
      gauge("token_usage", "The share of the KV pool that requests hold.", pool.usedTokens / kvTokens),
      gauge(
        "cache_hit_rate",
        "The cached share of all prompts.",
        this.cachedTokens / (this.promptTokens || 1),
      ),
      counter("num_requests_total", "Requests that have ended.", this.ended),
      counter("num_aborted_requests_total", "Requests whose client left.", this.aborted),
      counter("prompt_tokens_total", "Prompt tokens.", this.promptTokens),
      counter("cached_tokens_total", "Prompt tokens found in the prefix cache.", this.cachedTokens),
      counter("generation_tokens_total", "Output tokens.", this.outputTokens),
      family("counter", "prefill_effective_tokens_total", "Prompt tokens, computed or cached.", [
        `{${ranked},mode="input"} ${this.promptTokens - this.cachedTokens}`,
        `{${ranked},mode="device_hit"} ${this.cachedTokens}`,
      ]),
      histogram("prompt_tokens_histogram", "Prompt lengths.", this.promptLengths),
      histogram("time_to_first_token_seconds", "From a request to its first token.", this.ttft),
      histogram("e2e_request_latency_seconds", "From a request to its last token.", this.e2e),
    ].join("");
  }
}
