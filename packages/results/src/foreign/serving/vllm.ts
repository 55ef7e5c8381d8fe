// What `vllm bench serve` writes under --save-result and --append-result.
import { warningsFrom } from "../../warnings.js";
import { common, dateOf, type Fields } from "../fields.js";
import { metadataOf } from "../metadata.js";
import type { Importer, Run } from "../run.js";
import { importedServingMetrics } from "./metrics.js";
import {
  type Detail,
  detailsOf,
  distributionsOf,
  failuresOf,
  nameOf,
  refuseUnlessText,
  repeatsOf,
  requestRateOf,
  rowTimes,
  succeeded,
} from "./shared.js";

/** The keys that vLLM's benchmarks/serve.py writes itself: its arguments, and then its figures. */
const OWN_KEYS = new RegExp(
  `^(${[
    "endpoint_type|backend|label|model_id|tokenizer_id|num_prompts|request_rate|burstiness|max_concurrency",
    "ramp_up_.*|duration|completed|failed|total_(input|output)_.*|.*_throughput|request_goodput:?|rtfx",
    "(mean|median|std|p[\\d.]+)_.*_ms|max_output_tokens_per_s|max_concurrent_requests|rps_change_events",
    "(spec_decode|diffusion|probe)_.*|.*_lens|.*ttfts|itls|latencies|.*_times|generated_texts|errors",
  ].join("|")})$`,
);

export const vllm: Importer = {
  program: "vLLM",
  tool: "bench-serving",
  metrics: importedServingMetrics,
  recognises: (row) => row.has("model_id") && row.has("num_prompts") && row.has("completed"),
  read: (rows) => ({
    cases: repeatsOf(rows.map(runOf)),
    environment: {},
    warnings: warningsFrom({
      "other-definitions":
        "vLLM's TTFT includes connecting, and its TPOT takes the first chunk as one token; older releases time a chat's role as its first token, and count planned input lengths",
    }),
  }),
};

function runOf(row: Fields): Run {
  const backend = row.text("backend") ?? row.text("endpoint_type");
  refuseUnlessText(row, backend);
  const details = detailsOf(row);
  const [completed, durationS, numPrompts] = ["completed", "duration", "num_prompts"].map((key) =>
    row.required(key),
  );
  // Older releases have no such key. Some datasets give fewer prompts than were asked for.
  const failed = row.number("failed") ?? Math.max(0, (details?.length ?? numPrompts) - completed);
  const input = row.number("total_input_tokens");
  const params = { ...lengthsOf(details), ...pacingOf(row), numPrompts, stream: true };
  const values = {
    completed,
    failed_requests: failed,
    duration_s: durationS,
    input_tokens: input,
    output_tokens: row.number("total_output_tokens"),
    requests_per_s: row.number("request_throughput"),
    input_tokens_per_s: input && input / durationS,
    output_tokens_per_s: row.number("output_throughput"),
    ...rowTimes(row, "ttft"),
    ...rowTimes(row, "tpot"),
    ...rowTimes(row, "itl", "chunk_gap"),
    ...rowTimes(row, "e2el", "e2e"),
    peak_chunks_per_s: durationS >= 2 ? row.number("max_output_tokens_per_s") || undefined : undefined,
    requests_in_busiest_second: row.number("max_concurrent_requests"),
    reported_goodput_per_s: row.number("request_goodput"),
  };
  const endedAt = dateOf(
    row.text("date")?.replace(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)$/, "$1-$2-$3T$4:$5:$6"),
  );
  return {
    name: nameOf(params),
    source: "measured",
    params,
    settings: {
      backend,
      model: row.text("model_id"),
      tokenizer: row.text("tokenizer_id"),
      tag: row.text("label"),
      metadata: addedBy(row),
    },
    startedAt: endedAt && dateOf(endedAt.getTime() - 1000 * durationS),
    durationS,
    complete: true,
    values,
    distributions: distributionsOf(details, values),
    failures: failuresOf(failed, details),
    warnings: [],
  };
}

/** `--metadata` adds text. `vllm bench sweep` adds the flags that it varies, of any type, and a `run_number`. */
function addedBy(row: Fields): Record<string, unknown> | undefined {
  return metadataOf(row, OWN_KEYS, (key) => row.has("run_number") || key === "best_of");
}

/** vLLM records no dataset. Its details show when every request had the same lengths. */
function lengthsOf(details: readonly Detail[] = []): Run["params"] {
  const good = details.filter(succeeded);
  const inputLength = common(good.map((each) => each.inputTokens));
  const randomOutputLen = common(good.map((each) => each.outputTokens));
  const fixed = good.length > 1 && typeof inputLength === "number" && typeof randomOutputLen === "number";
  // Not the prompts' length, which some releases give without the start token.
  return fixed ? { randomOutputLen, randomRangeRatio: 1 } : {};
}

function pacingOf(row: Fields): Run["params"] {
  const maxConcurrency = row.has("max_concurrency") ? row.number("max_concurrency") || null : undefined;
  const ramp = row.text("ramp_up_strategy");
  if (ramp) {
    const rates = `${row.number("ramp_up_start_rps")}-${row.number("ramp_up_end_rps")}`;
    return { maxConcurrency, requestRate: `${rates} ${ramp}` };
  }
  const requestRate = requestRateOf(row);
  if (requestRate === null) return { maxConcurrency, requestRate };
  if (row.raw.burstiness === Infinity) return { maxConcurrency, requestRate, arrival: "constant" };
  const burstiness = row.number("burstiness") ?? 1;
  return {
    maxConcurrency,
    requestRate,
    ...(burstiness === 1 ? { arrival: "poisson" } : { arrival: "gamma", burstiness }),
  };
}
