// Reads what `vllm bench serve` writes under --save-result and --append-result.
import { dateOf, type Fields } from "../fields.js";
import { metadataOf } from "../metadata.js";
import type { ImportedRun, Importer, Params } from "../types.js";
import { detailsOf, distributionsOf, failuresOf, hasSucceeded, type RequestDetail } from "./details.js";
import { type ImportedValues, importedServingMetrics } from "./metrics.js";
import { groupRepeats } from "./repeats.js";
import {
  caseNameOf,
  latencyOfRow,
  maxConcurrencyOf,
  peakOutputOf,
  refuseUnlessTextGeneration,
  requestRateOf,
} from "./shared.js";

// The keys that vLLM's benchmarks/serve.py writes itself. Any other key is metadata that the user added.
const ARGUMENT_KEYS =
  "endpoint_type|backend|label|model_id|tokenizer_id|num_prompts|request_rate|burstiness|max_concurrency|ramp_up_.*";
const TOTAL_KEYS = "duration|completed|failed|total_(input|output)_.*|.*_throughput|request_goodput:?|rtfx";
const STATISTIC_KEYS =
  "(mean|median|std|p[\\d.]+)_.*_ms|max_output_tokens_per_s|max_concurrent_requests|(spec_decode|diffusion|probe)_.*";
const DETAIL_KEYS = "rps_change_events|.*_lens|.*ttfts|itls|latencies|.*_times|generated_texts|errors";
const OWN_KEYS = new RegExp(`^(${ARGUMENT_KEYS}|${TOTAL_KEYS}|${STATISTIC_KEYS}|${DETAIL_KEYS})$`);

const OTHER_DEFINITIONS =
  "vLLM's TTFT includes connecting, and its TPOT takes the first chunk as one token; older releases time a chat's role as its first token, and count planned input lengths";

export const vllm: Importer = {
  program: "vLLM",
  tool: "bench-serving",
  metrics: importedServingMetrics,
  recognises: (row) => row.has("model_id") && row.has("num_prompts") && row.has("completed"),
  read: (rows) => ({
    cases: groupRepeats(rows.map(runOf)),
    environment: {},
    warnings: [{ code: "other-definitions", severity: "note", message: OTHER_DEFINITIONS }],
  }),
};

function runOf(row: Fields): ImportedRun {
  const backend = row.text("backend") ?? row.text("endpoint_type");
  refuseUnlessTextGeneration(row, backend);
  const details = detailsOf(row);
  const completed = row.requiredNumber("completed");
  const durationS = row.requiredNumber("duration");
  const numPrompts = row.requiredNumber("num_prompts");
  // Older releases have no `failed`. The details count what was sent, as some datasets have fewer than `num_prompts`.
  const sent = details?.length ?? numPrompts;
  const failed = row.number("failed") ?? Math.max(0, sent - completed);
  const inputTokens = row.number("total_input_tokens");

  const params = { ...lengthsOf(details), ...pacingOf(row), numPrompts, stream: true };
  const values: ImportedValues = {
    completed,
    failed_requests: failed,
    duration_s: durationS,
    input_tokens: inputTokens,
    output_tokens: row.number("total_output_tokens"),
    requests_per_s: row.number("request_throughput"),
    input_tokens_per_s: inputTokens && inputTokens / durationS,
    output_tokens_per_s: row.number("output_throughput"),
    ...latencyOfRow(row, "ttft", "ttft"),
    ...latencyOfRow(row, "tpot", "tpot"),
    // vLLM times chunks, and a chunk may hold several tokens.
    ...latencyOfRow(row, "itl", "chunk_gap"),
    ...latencyOfRow(row, "e2el", "e2e"),
    peak_chunks_per_s: peakOutputOf(row),
    requests_in_busiest_second: row.number("max_concurrent_requests"),
    reported_goodput_per_s: row.number("request_goodput"),
  };
  return {
    name: caseNameOf(params),
    source: "measured",
    params,
    settings: {
      backend,
      model: row.text("model_id"),
      tokenizer: row.text("tokenizer_id"),
      tag: row.text("label"),
      metadata: userMetadataOf(row),
    },
    startedAt: startOf(row, durationS),
    durationS,
    complete: true,
    values,
    distributions: distributionsOf(details, values),
    failures: failuresOf(failed, details),
    warnings: [],
  };
}

/** `date` is when the run ended, in the form 20250131-235959. */
function startOf(row: Fields, durationS: number): Date | undefined {
  const isoTime = row.text("date")?.replace(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)$/, "$1-$2-$3T$4:$5:$6");
  const endedAt = dateOf(isoTime);
  return endedAt && dateOf(endedAt.getTime() - 1000 * durationS);
}

/** `--metadata` adds text. `vllm bench sweep` adds the flags that it varies, of any type, and a `run_number`. */
function userMetadataOf(row: Fields): Record<string, unknown> | undefined {
  return metadataOf(row, OWN_KEYS, (key) => row.has("run_number") || key === "best_of");
}

/** vLLM records no dataset, but its details show when every request had the same lengths. */
function lengthsOf(details: readonly RequestDetail[] = []): Params {
  const succeeded = details.filter(hasSucceeded);
  if (succeeded.length < 2) return {};
  const { inputTokens, outputTokens } = succeeded[0];
  if (typeof inputTokens !== "number" || typeof outputTokens !== "number") return {};
  const areFixed = succeeded.every(
    (each) => each.inputTokens === inputTokens && each.outputTokens === outputTokens,
  );
  // The prompts' length is not made a param, because some releases give it without the start token.
  return areFixed ? { randomOutputLen: outputTokens, randomRangeRatio: 1 } : {};
}

function pacingOf(row: Fields): Params {
  const maxConcurrency = maxConcurrencyOf(row);
  const ramp = row.text("ramp_up_strategy");
  if (ramp) {
    const rates = `${row.number("ramp_up_start_rps")}-${row.number("ramp_up_end_rps")}`;
    return { maxConcurrency, requestRate: `${rates} ${ramp}` };
  }
  const requestRate = requestRateOf(row);
  if (requestRate === null) return { maxConcurrency, requestRate };
  return { maxConcurrency, requestRate, ...arrivalOf(row) };
}

/** vLLM draws the gaps between requests from a gamma distribution whose shape is `burstiness`. */
function arrivalOf(row: Fields): Params {
  if (row.raw.burstiness === Infinity) return { arrival: "constant" };
  const burstiness = row.number("burstiness") ?? 1;
  return burstiness === 1 ? { arrival: "poisson" } : { arrival: "gamma", burstiness };
}
