import type { Case, Warning } from "@llmkit/results";
import type { FailureGroup } from "./failures.js";
import type { Tally } from "./tally.js";

// A chat template alone gives a few percent on short prompts.
const SURPRISING_CACHED_SHARE = 0.2;
// A busy client reads an odd short reply in one piece, which is no reason to doubt a case.
const SURPRISING_BUFFERED_SHARE = 0.1;
const SLOW_CONNECT_MS = 500;

export interface CaseFacts {
  result: Case;
  tallies: readonly Tally[];
  failures: readonly FailureGroup[];
  clientSymptoms: readonly string[];
  /** The cached tokens in each request that the template accounts for. */
  overheadTokens: number;
  expectsCacheHits: boolean;
  expectsFullLength: boolean;
  stream: boolean;
  maxConcurrency?: number;
  requestRate?: number;
}

/** What a reader must know before trusting a case's figures. */
export function caseWarnings(facts: CaseFacts): Warning[] {
  const { result, tallies, failures, clientSymptoms, maxConcurrency, requestRate } = facts;
  const value = (name: string): number => result.metrics[name]?.value ?? 0;
  const [completed, failed] = [value("completed"), value("failed_requests")];
  const warnings: Warning[] = [];
  const warn = (code: string, message: string): number => warnings.push({ code, message, case: result.name });
  const warnOf = (oddity: keyof Tally["oddities"], code: string, what: string): void => {
    const count = tallies.reduce((sum, tally) => sum + tally.oddities[oddity], 0);
    if (count > 0) warn(code, `${count} of ${completed} ${what}`);
  };

  for (const { cause, count, messages } of failures) {
    warn(
      "failed-requests",
      `${count} of ${completed + failed} requests failed (${cause}): ${messages.join(" | ")}`,
    );
  }
  if (clientSymptoms.length > 0 && completed > 0) {
    const fix = "give it more CPUs, or a machine apart from the server";
    warn(
      "client-bound",
      `the client could not keep up: ${clientSymptoms.join("; ")}. Times are too high and rates too low; ${fix}`,
    );
  }
  warnOf(
    "noOutputCount",
    "uncounted-tokens",
    "replies gave no output count, so each event is taken as one token",
  );
  warnOf(
    "noInputCount",
    "uncounted-tokens",
    "replies gave no prompt count, so planned lengths are used where there are any",
  );
  warnOf(
    "offLength",
    "inexact-prompts",
    "prompts were not of the length asked for; the server's counts are reported",
  );
  warnOf(
    "bundled",
    "bundled-tokens",
    "replies had several tokens an event; each gap is split among its tokens, and without running counts TPOT and ITL may be too low",
  );
  if (facts.expectsFullLength)
    warnOf("short", "short-outputs", "replies stopped before the length asked for");
  warnOf("long", "long-outputs", "replies were longer than the limit sent");
  const bufferingLoss = lossToBuffering(tallies, value("buffered_requests") / completed);
  if (bufferingLoss) {
    warnOf(
      "buffered",
      "buffered",
      `replies were held back and came in bursts, as behind a buffering proxy. TTFT includes the hold, and ${bufferingLoss}`,
    );
  }
  if (tallies.some((tally) => tally.queueGrows)) {
    warn(
      "queue-growing",
      "waits grew all through the run, so this rate is past the server's capacity and a longer run would be slower",
    );
  }
  if (value("unsent_requests") > 0) {
    warn(
      "unsent-requests",
      `${value("unsent_requests")} scheduled requests were still waiting for a slot when the time ran out`,
    );
  }
  if (value("unfinished_requests") > 0) {
    warn(
      "unfinished-requests",
      `${value("unfinished_requests")} requests were in flight when the run stopped, and count nowhere`,
    );
  }
  if (facts.stream)
    warnOf("unstreamed", "not-streamed", "replies came whole, so they have no TTFT, TPOT or ITL");

  const cachedBeyondTemplate = value("cached_tokens") - facts.overheadTokens * completed;
  if (
    !facts.expectsCacheHits &&
    cachedBeyondTemplate > SURPRISING_CACHED_SHARE * value("input_tokens") &&
    value("cached_share") > 0
  ) {
    warn(
      "cache-hits",
      `${Math.round(100 * value("cached_share"))}% of the prompt tokens came from the prefix cache, which lowers TTFT`,
    );
  }
  if (maxConcurrency !== undefined && completed > 0) {
    const peak = value("peak_concurrency");
    if (requestRate === undefined && peak < maxConcurrency) {
      warn(
        "low-concurrency",
        `at most ${peak} requests were in flight, not ${maxConcurrency}; send more prompts`,
      );
    } else if (requestRate !== undefined && peak >= maxConcurrency) {
      const wait = `${value("send_delay_mean_ms").toFixed(1)} ms on average`;
      warn("concurrency-capped", `requests waited for a free slot, ${wait}; that wait is not in TTFT`);
    }
  }
  if (value("connect_max_ms") > SLOW_CONNECT_MS) {
    const ms = value("connect_max_ms").toFixed(0);
    warn(
      "slow-connect",
      `opening a connection took up to ${ms} ms, which is not in TTFT; the server's accept queue may be full`,
    );
  }
  return warnings;
}

/** What buffered replies cost a case, if it is worth a warning. */
function lossToBuffering(tallies: readonly Tally[], bufferedShare: number): string | undefined {
  if (tallies.some((tally) => tally.isBuffered)) return "TPOT, ITL and goodput are left out";
  const fromOthers = "TPOT and ITL are those of the other replies";
  if (tallies.some((tally) => tally.hidesTpotLimit)) return `${fromOthers}; goodput is left out`;
  return bufferedShare > SURPRISING_BUFFERED_SHARE ? fromOthers : undefined;
}
