// What an engine's /metrics say about its work, in terms that are the same for every engine.
import { MetricsPage } from "./metrics-page.js";
import { type PrometheusSample, parsePrometheus } from "./prometheus.js";

export interface EngineMetrics {
  /** Gives undefined for a page that is not this engine's. */
  read(page: MetricsPage): ServerReading | undefined;
  /** Leaves out the samples that repeat others, such as one batch that each of its GPUs reports. */
  withoutRepeats?(samples: readonly PrometheusSample[]): PrometheusSample[];
  /** The metrics that state a setting of each rank, and so do not add up over the ranks. */
  settingName?: RegExp;
}

/** Reads the text of /metrics, without the buckets of its histograms. `metrics` are those of the server's engine. */
export function readMetricsPage(text: string, metrics?: EngineMetrics): MetricsPage {
  const samples = parsePrometheus(text).filter(({ name }) => !name.endsWith("_bucket"));
  return new MetricsPage(metrics?.withoutRepeats?.(samples) ?? samples);
}

/** The first count less the second, if both are known. */
export function difference(whole: number | undefined, part: number | undefined): number | undefined {
  return whole === undefined || part === undefined ? undefined : whole - part;
}

/** One reading of a server, over all its ranks. What the server does not report is undefined. */
export interface ServerReading {
  counters: ServerCounters;
  gauges: ServerGauges;
}

/** Each has grown since the server started, so the difference of two readings is what happened between them. */
export interface ServerCounters {
  finishedRequests?: number;
  /** The tokens of the prompts, cached or not. */
  inputTokens?: number;
  /** Those of them that came from the prefix cache. */
  cachedTokens?: number;
  /** Those of them that the server computed. */
  prefilledTokens?: number;
  outputTokens?: number;
  /** The times that a running request was put back into the queue, because the KV pool was full. */
  preemptions?: number;
  /** The requests' times to their first token, added up, and how many there were. */
  ttftS?: number;
  ttftCount?: number;
  /** The requests' waits to be scheduled, added up, and how many there were. */
  queueS?: number;
  queueCount?: number;
  /** The requests' times in the running batch, added up. */
  runningS?: number;
  /** The part of `runningS` before each request's first token. */
  prefillS?: number;
  /** The times that a draft was verified for one request. */
  verifySteps?: number;
  draftTokens?: number;
  /** It has a meaning only over a time in which `verifySteps` grew. */
  acceptedDraftTokens?: number;
}

export interface ServerGauges {
  running?: number;
  waiting?: number;
  /** The share of the KV pool that running requests hold, on the fullest rank. */
  kvUsage?: number;
}
