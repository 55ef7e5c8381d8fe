// Sends a trial's loads with `bench-serving`'s library. Every load has a nonce of its own, so none of its prompts is in
// a cache that an earlier load or trial filled.
import { isObject, withoutUndefined } from "@llmkit/core";
import { findEngine } from "@llmkit/engines";
import { LoadError, type RequestRecord, runServingBenchmark } from "@llmkit/load";
import type { Case, ResultDocument, ServingFigures, Warning } from "@llmkit/results";
import type { TrialLoad } from "../options.js";
import { type LoadReading, SHORT_LOAD_SHARE } from "./measure.js";
import type { ReplyLengths } from "./trial.js";

/** A rate is rounded, since it is in a case's name. */
const RATE_DIGITS = 4;

/** The loads of one trial, and what they show beside their figures. */
export class TrialLoads {
  isSimulated = false;
  params?: Case["params"];
  doubts: Warning[] = [];
  readonly #load: TrialLoad;
  readonly #replies: Omit<ReplyLengths, "mustBeWhole"> = { count: 0, sum: 0, sumOfSquares: 0 };

  constructor(load: TrialLoad) {
    this.#load = load;
  }

  async run(length: "short" | "full", givenRate?: number): Promise<LoadReading> {
    const load = length === "short" ? shortLoadOf(this.#load) : this.#load;
    const requestRate =
      givenRate === undefined ? load.requestRate : Number(givenRate.toPrecision(RATE_DIGITS));
    const document = await runServingBenchmark({
      ...load,
      requestRate,
      onRecord: (record) => this.#addReply(record),
    });
    load.signal?.throwIfAborted();
    this.isSimulated ||= document.cases.some(({ source }) => source === "simulated");

    const answer = document.cases.find(({ params }) => "search" in params);
    const shown = shownCase(document, answer);
    const { server } = document.environment;
    const engine = isObject(server) ? findEngine(String(server.engine)) : undefined;
    const failure = failureOf(document, shown);
    if (length === "full" && !failure) {
      this.params = (answer ?? shown).params;
      const concerns = (warning: Warning): boolean =>
        [undefined, shown.name, answer?.name].includes(warning.case);
      this.doubts = document.warnings.filter(
        (warning) => warning.severity === "inconclusive" && concerns(warning),
      );
    }
    const rate = answer && (answer.metrics.max_request_rate?.value ?? 0);
    return {
      score: rate ?? shown.metrics.goodput_per_s?.value ?? 0,
      maxScore: answer?.metrics.lowest_failing_rate?.value,
      figures: figuresOf(shown),
      // The limit of a rate search shows at the rate that just failed.
      limit: document.cases.findLast(({ limit }) => limit)?.limit,
      replies: {
        ...this.#replies,
        mustBeWhole: shown.params.ignoreEos === true && !engine?.tuning?.alwaysStopsAtEos,
      },
      failure,
    };
  }

  #addReply({ failure, counted, finishReason, outputTokens = 0, maxTokens }: RequestRecord): void {
    if (failure) return;
    // Without the server's count, events stand for tokens, and one event may hold several.
    const isWhole = !counted && finishReason === "length";
    const share = isWhole ? 1 : Math.min(1, outputTokens / maxTokens);
    this.#replies.count++;
    this.#replies.sum += share;
    this.#replies.sumOfSquares += share ** 2;
  }
}

/** Whether the options or the dataset are at fault, so that no other flag set would do better. */
export function isBadLoad(error: unknown): error is LoadError {
  return error instanceof LoadError && ["invalid-option", "bad-dataset"].includes(error.code);
}

/** It has enough requests to reach the full concurrency, where memory runs out if it is going to. */
export function shortLoadOf(load: TrialLoad): TrialLoad {
  const { numPrompts, durationMs, maxConcurrency = 1 } = load;
  return {
    ...load,
    searchRate: false,
    numPrompts:
      numPrompts && Math.min(numPrompts, Math.max(maxConcurrency, Math.ceil(SHORT_LOAD_SHARE * numPrompts))),
    durationMs: durationMs && Math.ceil(SHORT_LOAD_SHARE * durationMs),
  };
}

/** Of a rate search, the case at the highest rate that met the limits, or else the last and lowest. */
function shownCase({ cases }: ResultDocument, answer: Case | undefined): Case {
  const loads = cases.filter((each) => each !== answer);
  return loads.findLast(({ settings }) => settings.limitsMet) ?? loads[loads.length - 1];
}

function figuresOf({ metrics }: Case): ServingFigures {
  return withoutUndefined({
    completed: metrics.completed.value,
    failedRequests: metrics.failed_requests.value,
    requestsPerS: metrics.requests_per_s?.value,
    outputTokensPerS: metrics.output_tokens_per_s?.value,
    goodputPerS: metrics.goodput_per_s?.value,
    goodputShare: metrics.goodput_share?.value,
    ttftP50Ms: metrics.ttft_p50_ms?.value,
    ttftP99Ms: metrics.ttft_p99_ms?.value,
    tpotP50Ms: metrics.tpot_p50_ms?.value,
    tpotP99Ms: metrics.tpot_p99_ms?.value,
  });
}

function failureOf({ error }: ResultDocument, { metrics, failures = [] }: Case): LoadReading["failure"] {
  const failed = metrics.failed_requests.value;
  if (error)
    return { outcome: error.code === "buffered" ? "buffered" : "request-failed", message: error.message };
  if (failed > 0) {
    const message = `${failed} of ${failed + metrics.completed.value} requests failed: ${failures[0]?.messages[0]}`;
    return { outcome: "request-failed", message };
  }
  if (metrics.goodput_per_s) return undefined;
  return { outcome: "buffered", message: "the replies came in bursts or whole, so their TPOT is unknown" };
}
