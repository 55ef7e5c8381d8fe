// What a reader must know before trusting a case's figures. docs/bench-serving.md lists the codes.
import { sum } from "@llmkit/core";
import type { Case, ServingMetricName, Warning } from "@llmkit/results";
import type { FailureGroup } from "./failures.js";
import type { Anomalies, Tally } from "./tally.js";

/** A chat template alone gives a few percent on short prompts. */
const SURPRISING_CACHED_SHARE = 0.2;
/** A busy client reads an odd short reply in one piece, which is no reason to doubt a case. */
const SURPRISING_BUFFERED_SHARE = 0.1;
const SLOW_CONNECT_MS = 500;

export interface CaseFacts {
  result: Case;
  /** One for each repeat. */
  tallies: readonly Tally[];
  failures: readonly FailureGroup[];
  clientSymptoms: readonly string[];
  /** Whether the server's counters cover someone else's requests too. */
  isServerShared: boolean;
  /** The cached tokens in each request that the template accounts for. */
  overheadTokens: number;
  expectsCacheHits: boolean;
  expectsFullLength: boolean;
  stream: boolean;
  maxConcurrency?: number;
  requestRate?: number;
}

const checks: ((facts: CaseFacts) => Iterable<Warning>)[] = [
  failedRequests,
  clientBound,
  tokenCounts,
  buffering,
  backlog,
  notStreamed,
  cacheHits,
  concurrency,
  slowConnect,
];

export function caseWarnings(facts: CaseFacts): Warning[] {
  const warnings = checks.flatMap((check) => [...check(facts)]);
  return warnings.map((warning) => ({ ...warning, case: facts.result.name }));
}

function* failedRequests(facts: CaseFacts): Iterable<Warning> {
  const finished = metricOf(facts, "completed") + metricOf(facts, "failed_requests");
  for (const { cause, count, messages } of facts.failures) {
    yield note(
      "failed-requests",
      `${count} of ${finished} requests failed (${cause}): ${messages.join(" | ")}`,
    );
  }
}

function* clientBound(facts: CaseFacts): Iterable<Warning> {
  if (facts.clientSymptoms.length === 0 || metricOf(facts, "completed") === 0) return;
  const problem = `the client could not keep up: ${facts.clientSymptoms.join("; ")}`;
  const fix = "give it more CPUs, or a machine apart from the server";
  yield {
    code: "client-bound",
    severity: "inconclusive",
    message: `${problem}. Times are too high and rates too low; ${fix}`,
  };
}

/** Each `text` follows "3 of 10". */
const countAnomalies: { anomaly: keyof Anomalies; code: string; text: string }[] = [
  {
    anomaly: "noOutputCount",
    code: "uncounted-tokens",
    text: "replies gave no output count, so each event is taken as one token",
  },
  {
    anomaly: "noInputCount",
    code: "uncounted-tokens",
    text: "replies gave no prompt count, so planned lengths are used where there are any",
  },
  {
    anomaly: "inexactPrompt",
    code: "inexact-prompts",
    text: "prompts were not of the length asked for; the server's counts are reported",
  },
  {
    anomaly: "bundled",
    code: "bundled-tokens",
    text: "replies had several tokens an event; each gap is split among its tokens, and without running counts TPOT and ITL may be too low",
  },
  { anomaly: "shortOutput", code: "short-outputs", text: "replies stopped before the length asked for" },
  { anomaly: "longOutput", code: "long-outputs", text: "replies were longer than the limit sent" },
];

function* tokenCounts(facts: CaseFacts): Iterable<Warning> {
  for (const { anomaly, code, text } of countAnomalies) {
    if (anomaly === "shortOutput" && !facts.expectsFullLength) continue;
    const howMany = howManyHave(facts, anomaly);
    if (howMany) yield note(code, `${howMany} ${text}`);
  }
}

function* buffering(facts: CaseFacts): Iterable<Warning> {
  const howMany = howManyHave(facts, "buffered");
  const loss = lossToBuffering(facts);
  if (!howMany || !loss) return;
  yield {
    code: "buffered",
    severity: "inconclusive",
    message: `${howMany} replies were held back and came in bursts, as behind a buffering proxy. TTFT includes the hold, and ${loss}`,
  };
}

/** What buffered replies cost a case, if it is worth a warning. */
function lossToBuffering(facts: CaseFacts): string | undefined {
  if (facts.tallies.some((tally) => tally.isBuffered)) return "TPOT, ITL and goodput are left out";
  const fromOthers = "TPOT and ITL are those of the other replies";
  if (facts.tallies.some((tally) => tally.hidesTpotLimit)) return `${fromOthers}; goodput is left out`;
  const bufferedShare = metricOf(facts, "buffered_requests") / metricOf(facts, "completed");
  return bufferedShare > SURPRISING_BUFFERED_SHARE ? fromOthers : undefined;
}

function* backlog(facts: CaseFacts): Iterable<Warning> {
  if (facts.tallies.some((tally) => tally.queueGrows)) {
    yield note(
      "queue-growing",
      "waits grew all through the run, so this rate is past the server's capacity and a longer run would be slower",
    );
  }
  const unsent = metricOf(facts, "unsent_requests");
  if (unsent > 0) {
    yield note(
      "unsent-requests",
      `${unsent} scheduled requests were still waiting for a slot when the time ran out`,
    );
  }
  const unfinished = metricOf(facts, "unfinished_requests");
  if (unfinished > 0) {
    yield note(
      "unfinished-requests",
      `${unfinished} requests were in flight when the run stopped, and count nowhere`,
    );
  }
}

function* notStreamed(facts: CaseFacts): Iterable<Warning> {
  const howMany = howManyHave(facts, "unstreamed");
  if (howMany && facts.stream) {
    yield note("not-streamed", `${howMany} replies came whole, so they have no TTFT, TPOT or ITL`);
  }
}

function* cacheHits(facts: CaseFacts): Iterable<Warning> {
  // A default vLLM reports its cached tokens only in its metrics.
  const usesCounters = !facts.result.metrics.cached_share && !facts.isServerShared;
  const cachedShare = metricOf(facts, usesCounters ? "server_cached_share" : "cached_share");
  if (facts.expectsCacheHits || cachedShare === 0) return;
  const inputTokens = metricOf(facts, "input_tokens");
  const cachedTokens = usesCounters ? cachedShare * inputTokens : metricOf(facts, "cached_tokens");
  const templateTokens = facts.overheadTokens * metricOf(facts, "completed");
  const cachedBeyondTemplate = cachedTokens - templateTokens;
  if (cachedBeyondTemplate > SURPRISING_CACHED_SHARE * inputTokens) {
    const percent = Math.round(100 * cachedShare);
    yield note(
      "cache-hits",
      `${percent}% of the prompt tokens came from the prefix cache, which lowers TTFT`,
    );
  }
}

function* concurrency(facts: CaseFacts): Iterable<Warning> {
  const { maxConcurrency, requestRate } = facts;
  if (maxConcurrency === undefined || metricOf(facts, "completed") === 0) return;
  const peak = metricOf(facts, "peak_concurrency");
  if (requestRate === undefined && peak < maxConcurrency) {
    yield note(
      "low-concurrency",
      `at most ${peak} requests were in flight, not ${maxConcurrency}; send more prompts`,
    );
  } else if (requestRate !== undefined && peak >= maxConcurrency) {
    const wait = `${metricOf(facts, "send_delay_mean_ms").toFixed(1)} ms on average`;
    yield note("concurrency-capped", `requests waited for a free slot, ${wait}; that wait is not in TTFT`);
  }
}

function* slowConnect(facts: CaseFacts): Iterable<Warning> {
  const connectMs = metricOf(facts, "connect_max_ms");
  if (connectMs <= SLOW_CONNECT_MS) return;
  yield note(
    "slow-connect",
    `opening a connection took up to ${connectMs.toFixed(0)} ms, which is not in TTFT; the server's accept queue may be full`,
  );
}

function note(code: string, message: string): Warning {
  return { code, severity: "note", message };
}

/** 0 for a metric that the case lacks. */
function metricOf({ result }: CaseFacts, name: ServingMetricName): number {
  return result.metrics[name]?.value ?? 0;
}

/** Such as "3 of 10", or undefined if no completed request has the anomaly. */
function howManyHave(facts: CaseFacts, anomaly: keyof Anomalies): string | undefined {
  const count = sum(facts.tallies.map((tally) => tally.anomalies[anomaly]));
  return count > 0 ? `${count} of ${metricOf(facts, "completed")}` : undefined;
}
