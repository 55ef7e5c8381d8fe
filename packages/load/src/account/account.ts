// Turns the readings of one repeat into the server's own account of it, and checks that account against the client's.
// docs/server-account.md defines each figure.
import { maxOf } from "@llmkit/core";
import type { ServerCounters, ServerGauges } from "@llmkit/engines";
import type { ServingValues } from "@llmkit/results";
import type { Sampled } from "./sampler.js";

/** A health check or a template's token can make the two sides' counts differ by this share. */
const COUNT_TOLERANCE = 0.02;
/** Servers differ in whether they count a reply's end-of-text token. */
const TOKENS_TOLERATED_PER_REQUEST = 1;

/**
 * Whose requests the server's counters cover.
 * - `ours`: this client's, and no others.
 * - `shared`: someone else's too.
 * - `partial`: only some of ours, as when /metrics reaches one replica of several.
 * - `unknown`: the client cannot count its own, because requests failed or other ranks sent some.
 */
export type Coverage = "ours" | "shared" | "partial" | "unknown";

export interface Account {
  coverage: Coverage;
  /** How much each counter grew. */
  counted: ServerCounters;
  values: ServingValues;
}

/** What the client counted in the repeat. */
export interface ClientCounts {
  requests: number;
  inputTokens: number;
  outputTokens: number;
  durationS: number;
  /** Whether these are all the requests that the run sent, with the server's own count of each. */
  isWhole: boolean;
}

/** Gives undefined for a server without metrics that llmkit knows. */
export function accountOf({ before, during, after }: Sampled, client: ClientCounts): Account | undefined {
  if (!before.server || !after.server) return undefined;
  const readings = [before, ...during, after].flatMap(({ server }) => server ?? []);
  const counted = growthOf(before.server.counters, after.server.counters);
  const totals = readings.map(({ counters }) => counters.outputTokens ?? 0);
  const hasFallen = totals.some((total, index) => total < totals[index - 1]);
  const coverage = hasFallen ? "partial" : coverageOf(counted, client);
  // Figures for a part of the load would pass for those of the whole.
  if (coverage === "partial") return { coverage, counted, values: {} };
  const gauges = during.flatMap(({ server }) => server?.gauges ?? []);
  return { coverage, counted, values: valuesOf(counted, gauges, client.durationS) };
}

function growthOf(before: ServerCounters, after: ServerCounters): ServerCounters {
  const growth: ServerCounters = {};
  for (const name of Object.keys(after) as (keyof ServerCounters)[]) {
    const value = after[name];
    if (value !== undefined) growth[name] = value - (before[name] ?? 0);
  }
  return growth;
}

function coverageOf({ inputTokens, outputTokens = 0 }: ServerCounters, client: ClientCounts): Coverage {
  const slackOf = (tokens: number): number =>
    Math.max(COUNT_TOLERANCE * tokens, TOKENS_TOLERATED_PER_REQUEST * client.requests);
  if (outputTokens < client.outputTokens - slackOf(client.outputTokens)) return "partial";
  if (!client.isWhole) return "unknown";
  const hasMoreOutput = outputTokens > client.outputTokens + slackOf(client.outputTokens);
  const hasMoreInput = (inputTokens ?? 0) > client.inputTokens + slackOf(client.inputTokens);
  return hasMoreOutput || hasMoreInput ? "shared" : "ours";
}

function valuesOf(counted: ServerCounters, gauges: ServerGauges[], durationS: number): ServingValues {
  const peakOf = (name: keyof ServerGauges): number | undefined => {
    const values = gauges.flatMap((reading) => reading[name] ?? []);
    return values.length > 0 ? maxOf(values) : undefined;
  };
  const acceptedPerStep = ratio(counted.acceptedDraftTokens, counted.verifySteps);
  return {
    server_requests: counted.finishedRequests,
    server_input_tokens: counted.inputTokens,
    server_prefill_tokens: counted.prefilledTokens,
    server_output_tokens: counted.outputTokens,
    server_cached_share: ratio(counted.cachedTokens, counted.inputTokens),
    server_ttft_mean_ms: meanMs(counted.ttftS, counted.ttftCount),
    server_queue_mean_ms: meanMs(counted.queueS, counted.queueCount),
    // By Little's law, which needs no sample to fall inside a short repeat.
    server_running_mean: ratio(counted.runningS, durationS),
    server_running_peak: peakOf("running"),
    server_waiting_peak: peakOf("waiting"),
    server_kv_usage_peak: peakOf("kvUsage"),
    server_preemptions: counted.preemptions,
    // A verification yields one token of its own.
    server_accept_length: acceptedPerStep === undefined ? undefined : 1 + acceptedPerStep,
    server_accept_share: ratio(counted.acceptedDraftTokens, counted.draftTokens),
  };
}

function ratio(amount: number | undefined, divisor: number | undefined): number | undefined {
  return amount !== undefined && divisor ? amount / divisor : undefined;
}

function meanMs(totalS: number | undefined, count: number | undefined): number | undefined {
  return ratio(totalS && 1000 * totalS, count);
}
