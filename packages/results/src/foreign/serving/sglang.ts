// Reads the JSONL of SGLang's serving benchmark, from its Python and Rust clients. bench-serving writes the same
// format under --output-file, with figures by llmkit's own definitions.
import { maxOf, minOf } from "@llmkit/core";
import type { Warning } from "../../document.js";
import { warningsFrom } from "../../warnings.js";
import type { Fields } from "../fields.js";
import { metadataOf } from "../metadata.js";
import type { ImportedRun, Importer, Params } from "../types.js";
import { detailsOf, distributionsOf, failuresOf, hasSucceeded, type RequestDetail } from "./details.js";
import { type ImportedValues, importedServingMetrics } from "./metrics.js";
import { groupRepeats } from "./repeats.js";
import { deploymentOf, workloadOf } from "./sglang-config.js";
import {
  caseNameOf,
  latencyOfRow,
  maxConcurrencyOf,
  peakOutputOf,
  refuseUnlessTextGeneration,
  requestRateOf,
} from "./shared.js";

// vLLM's files have neither of these keys. SGLang 0.4.1 and earlier write only the second.
const SIGNATURE_KEYS = ["input_throughput", "total_output_tokens_retokenized"];

// The keys with text that SGLang's clients and bench-serving write themselves. Any other text is the user's metadata.
const OWN_KEYS = /^(tag|backend|protocol|dataset_name|request_rate|source|gsp_group_distribution)$/;

// These values of the client's --backend use /generate, the only route that says how many tokens a chunk holds.
const TOKEN_COUNTING_BACKEND = /^sglang(-native)?$/;

const OTHER_DEFINITIONS =
  "SGLang's TTFT includes connecting, its end-to-end time includes the closing line, and its TPOT takes the first chunk as one token";

export const sglang: Importer = {
  program: "SGLang",
  tool: "bench-serving",
  metrics: importedServingMetrics,
  recognises: (row) =>
    row.has("dataset_name") && row.has("completed") && SIGNATURE_KEYS.some((key) => row.has(key)),
  read(rows) {
    const runs = rows.map(runOf);
    const cases = groupRepeats(runs);
    for (const repeats of cases) repeats[0].warnings.push(...unevenRunWarnings(repeats));
    const version = runs.at(-1)?.deployment?.version;
    return {
      cases,
      environment: version === undefined ? {} : { server: { engine: "sglang", version } },
      warnings: warningsFrom({ "other-definitions": !rows.every(isFromLlmkit) && OTHER_DEFINITIONS }),
    };
  },
};

function isFromLlmkit(row: Fields): boolean {
  return row.has("source") && row.has("failed");
}

function runOf(row: Fields): ImportedRun {
  refuseUnlessTextGeneration(row, row.text("backend"));
  const serverInfo = row.object("server_info");
  const details = detailsOf(row);
  const { completed, failed, empty, knowsFailures, hasFalseSuccesses } = countRequests(row, details);
  const figures = hasFalseSuccesses ? {} : figuresOf(row);
  const params = {
    ...workloadOf(row),
    ...pacingOf(row),
    numPrompts: details?.length,
    stream: wasStreamed(row),
  };
  const durationS = row.requiredNumber("duration");
  const isSimulated = row.text("source") === "simulated" || serverInfo.has("simulator");
  return {
    name: caseNameOf(params),
    source: isSimulated ? "simulated" : "measured",
    params,
    settings: {
      backend: row.text("backend"),
      model: serverInfo.text("served_model_name") ?? serverInfo.text("model_path"),
      tag: row.text("tag"),
      metadata: metadataOf(row, OWN_KEYS),
    },
    deployment: deploymentOf(row),
    durationS,
    complete: !hasFalseSuccesses,
    values: {
      completed,
      failed_requests: failed,
      duration_s: durationS,
      ...figures,
    } satisfies ImportedValues,
    distributions: distributionsOf(details, figures),
    failures: [
      ...failuresOf((failed ?? 0) - empty, details),
      { cause: "no-tokens", count: empty, messages: ["SGLang counted a reply without output as a success"] },
    ],
    warnings: warningsFrom({
      "uncounted-failures":
        !knowsFailures && "SGLang does not record failed requests, so none is known; --output-details would",
      "empty-replies":
        hasFalseSuccesses &&
        "SGLang counted replies without output as successes, so that run's figures are left out",
    }),
  };
}

interface RequestCounts {
  /** Without the empty replies. */
  completed: number;
  /** With the empty replies. Absent where no failure is known and the file would not show one. */
  failed?: number;
  /** The replies without output that are known to have been counted as successes. */
  empty: number;
  /** The file tells how many requests were sent. */
  knowsFailures: boolean;
  /** Some replies without output were counted as successes, which makes every figure of the run wrong. */
  hasFalseSuccesses: boolean;
}

/** SGLang takes an error inside a 200 reply for a success, with a TTFT of 0 and every token that was asked for. */
function countRequests(row: Fields, details: RequestDetail[] | undefined): RequestCounts {
  const reported = row.requiredNumber("completed");
  const sent = countSent(row, details);
  const empty = countEmptyReplies(row, details);
  const completed = reported - empty;
  // A median TTFT of 0 shows that most replies were empty, although it does not show how many.
  const hasFalseSuccesses = empty > 0 || (reported > 0 && row.number("median_ttft_ms") === 0);

  const counts: RequestCounts = { completed, empty, knowsFailures: sent !== undefined, hasFalseSuccesses };
  if (sent !== undefined) counts.failed = Math.max(0, sent - completed);
  else if (empty > 0) counts.failed = empty;
  return counts;
}

function countSent(row: Fields, details: RequestDetail[] | undefined): number | undefined {
  const failed = row.number("failed");
  if (failed !== undefined) return row.requiredNumber("completed") + failed;
  if (details) return details.length;

  // The requests that met the latency limits are given both as a share of those sent and as a rate.
  const goodShare = row.number("slo_attainment");
  const goodPerS = row.number("request_goodput");
  if (!goodShare || !goodPerS) return undefined;
  return Math.round((goodPerS * row.requiredNumber("duration")) / goodShare);
}

function countEmptyReplies(row: Fields, details: RequestDetail[] | undefined): number {
  if (details) return details.filter((request) => hasSucceeded(request) && request.ttftS === 0).length;
  const wereAllEmpty = typicalMs(row, "ttft") === 0 && !row.number("total_output_tokens_retokenized");
  return wereAllEmpty ? row.requiredNumber("completed") : 0;
}

/** The mean, or the median where an older release wrote only that. */
function typicalMs(row: Fields, latency: string): number | undefined {
  return row.number(`mean_${latency}_ms`) ?? row.number(`median_${latency}_ms`);
}

/** Gives undefined where no reply had a second token, since a streamed reply then looks like any other. */
function wasStreamed(row: Fields): boolean | undefined {
  if (typicalMs(row, "itl")) return true;
  const hasLongerReplies = (row.number("total_output_tokens") ?? 0) > row.requiredNumber("completed");
  if (hasLongerReplies && row.number("median_ttft_ms") !== 0) return false;
  return undefined;
}

function figuresOf(row: Fields): ImportedValues {
  const figures: ImportedValues = {
    output_tokens: row.number("total_output_tokens"),
    output_tokens_retokenized: row.number("total_output_tokens_retokenized") || undefined,
    requests_per_s: rateOf(row, "request_throughput", "completed"),
    output_tokens_per_s: row.number("output_throughput"),
    ...latencyOfRow(row, "e2e_latency", "e2e"),
    mean_concurrency: row.number("concurrency"),
    reported_goodput_per_s: row.number("request_goodput"),
  };
  // Without streaming these figures mean nothing, and TPOT can even be negative.
  if (wasStreamed(row) !== false) Object.assign(figures, streamingFiguresOf(row));

  // These three keys mean something else in SGLang's own files than in bench-serving's.
  const inputTokens = row.number("total_input_tokens");
  const inputTokensPerS = rateOf(row, "input_throughput", "total_input_tokens");
  const peakRequests = row.number("max_concurrent_requests");
  if (isFromLlmkit(row)) {
    figures.input_tokens = inputTokens;
    figures.input_tokens_per_s = inputTokensPerS;
    figures.peak_concurrency = peakRequests;
  } else {
    figures.planned_input_tokens = inputTokens;
    figures.planned_input_tokens_per_s = inputTokensPerS;
    figures.requests_in_busiest_second = peakRequests;
  }
  return figures;
}

function streamingFiguresOf(row: Fields): ImportedValues {
  const countsTokens = isFromLlmkit(row) || TOKEN_COUNTING_BACKEND.test(row.text("backend") ?? "");
  const figures = { ...latencyOfRow(row, "ttft", "ttft"), ...latencyOfRow(row, "tpot", "tpot") };
  if (countsTokens) {
    return { ...figures, ...latencyOfRow(row, "itl", "itl"), peak_output_tokens_per_s: peakOutputOf(row) };
  }
  return { ...figures, ...latencyOfRow(row, "itl", "chunk_gap"), peak_chunks_per_s: peakOutputOf(row) };
}

/** Older releases leave some rates out. Such a rate is its total divided by the duration. */
function rateOf(row: Fields, rateKey: string, totalKey: string): number | undefined {
  if (row.has(rateKey)) return row.number(rateKey);
  const total = row.number(totalKey);
  const durationS = row.requiredNumber("duration");
  return total !== undefined && durationS > 0 ? total / durationS : undefined;
}

function pacingOf(row: Fields): Params {
  const requestRate = requestRateOf(row);
  // SGLang's clients always send a Poisson process. bench-serving has other choices, which this format does not record.
  const isPoisson = requestRate !== null && !isFromLlmkit(row);
  return { maxConcurrency: maxConcurrencyOf(row), requestRate, arrival: isPoisson ? "poisson" : undefined };
}

function unevenRunWarnings(repeats: readonly ImportedRun[]): Warning[] {
  const counts = repeats.map(({ values }) => (values.completed ?? 0) + (values.failed_requests ?? 0));
  const min = minOf(counts);
  const max = maxOf(counts);
  return warningsFrom({
    "uneven-runs":
      min < max &&
      `its runs have from ${min} to ${max} requests: some failed, or --num-prompts differed and they are not repeats`,
  });
}
