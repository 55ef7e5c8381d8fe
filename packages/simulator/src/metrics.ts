import type { KvPool } from "./model/kv-pool.js";
import type { Scheduler } from "./model/scheduler.js";
import type { RequestRecord } from "./request-log.js";
import type { SimulatorSettings } from "./settings.js";

/** Counts of generation requests. */
export interface SimulatorStats {
  /** Every request that was read, including refused ones. */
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

const LATENCY_BOUNDS_SECONDS = [0.001, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 1, 2, 4, 10, 20, 40, 100, 400];
const PROMPT_BOUNDS_TOKENS = [100, 300, 1000, 3000, 10_000, 30_000, 100_000];

function escapeLabel(value: string): string {
  return value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
}

/** One metric family in Prometheus' text format. Each sample is the rest of a line after the family's name. */
function family(type: string, name: string, help: string, samples: string[]): string {
  const lines = [
    `# HELP sglang:${name} ${help}`,
    `# TYPE sglang:${name} ${type}`,
    ...samples.map((sample) => `sglang:${name}${sample}`),
  ];
  return `${lines.join("\n")}\n`;
}

/** Totals since the start, and their Prometheus text under SGLang's names. */
export class Metrics {
  readonly stats: SimulatorStats = { requests: 0, active: 0, peakActive: 0 };
  private ended = 0;
  private aborted = 0;
  private promptTokens = 0;
  private cachedTokens = 0;
  private restoredTokens = 0;
  private outputTokens = 0;
  private lastCachedShare = 0;
  private readonly promptLengths = new Histogram(PROMPT_BOUNDS_TOKENS);
  private readonly ttft = new Histogram(LATENCY_BOUNDS_SECONDS);
  private readonly queueTimes = new Histogram(LATENCY_BOUNDS_SECONDS);
  private readonly e2e = new Histogram(LATENCY_BOUNDS_SECONDS);

  begin(): void {
    this.stats.active++;
    this.stats.peakActive = Math.max(this.stats.peakActive, this.stats.active);
  }

  /** Notes that a request has left the queue. */
  admit({ promptTokens, cachedTokens, receivedAtMs }: RequestRecord, startMs: number): void {
    this.lastCachedShare = cachedTokens / promptTokens;
    this.queueTimes.add((startMs - receivedAtMs) / 1000);
  }

  end(record: RequestRecord): void {
    const { promptTokens, cachedTokens, outputTokens, receivedAtMs, tokenAtMs, aborted } = record;
    this.stats.active--;
    this.ended++;
    if (aborted) this.aborted++;
    this.promptTokens += promptTokens;
    this.cachedTokens += cachedTokens;
    this.restoredTokens += record.restoredTokens ?? 0;
    this.outputTokens += outputTokens;
    this.promptLengths.add(promptTokens);
    if (outputTokens === 0) return;
    this.ttft.add((tokenAtMs[0] - receivedAtMs) / 1000);
    this.e2e.add((tokenAtMs[outputTokens - 1] - receivedAtMs) / 1000);
  }

  text({ model, kvTokens, hostKvTokens }: SimulatorSettings, scheduler: Scheduler, pool: KvPool): string {
    const labels = `engine_type="unified",model_name="${escapeLabel(model)}"`;
    const labelsWithRanks = `${labels},moe_ep_rank="0",pp_rank="0",tp_rank="0"`;
    const gauge = (name: string, help: string, value: number): string =>
      family("gauge", name, help, [`{${labelsWithRanks}} ${value}`]);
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
      gauge("cache_hit_rate", "The cached share of the last prefill.", this.lastCachedShare),
      counter("num_requests_total", "Requests that have ended.", this.ended),
      counter("num_aborted_requests_total", "Requests whose client left.", this.aborted),
      counter("prompt_tokens_total", "Prompt tokens.", this.promptTokens),
      counter("cached_tokens_total", "Prompt tokens found in the prefix cache.", this.cachedTokens),
      counter("generation_tokens_total", "Output tokens.", this.outputTokens),
      family("counter", "prefill_effective_tokens_total", "Prompt tokens, computed or cached.", [
        `{${labelsWithRanks},mode="input"} ${this.promptTokens - this.cachedTokens}`,
        `{${labelsWithRanks},mode="device_hit"} ${this.cachedTokens - this.restoredTokens}`,
        ...(hostKvTokens > 0 ? [`{${labelsWithRanks},mode="host_hit"} ${this.restoredTokens}`] : []),
      ]),
      histogram("prompt_tokens_histogram", "Prompt lengths.", this.promptLengths),
      histogram("queue_time_seconds", "From a request to its first step.", this.queueTimes),
      histogram("time_to_first_token_seconds", "From a request to its first token.", this.ttft),
      histogram("e2e_request_latency_seconds", "From a request to its last token.", this.e2e),
    ].join("");
  }
}
