// The JSONL of SGLang's serving benchmark, from its Python and Rust clients, and from bench-serving's --output-file.
import { warningsFrom } from "../../warnings.js";
import { type Fields, largest } from "../fields.js";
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

// Of the server's settings, those that shape its speed. The rest can hold keys.
const serverFacts = [
  ...["version", "tp_size", "dp_size", "ep_size", "pp_size", "dtype", "quantization", "kv_cache_dtype"],
  ...["attention_backend", "speculative_algorithm", "speculative_num_steps", "speculative_num_draft_tokens"],
  ...["chunked_prefill_size", "max_running_requests", "mem_fraction_static", "page_size", "schedule_policy"],
  ...["disable_radix_cache", "disable_cuda_graph", "enable_torch_compile", "enable_dp_attention"],
  ...["enable_hierarchical_cache", "kt_num_gpu_experts"],
];
// The families of settings that releases keep adding to.
const SERVER_FACT_NAMES =
  /^(enable|disable|speculative|hicache|cuda_graph|schedule|disaggregation_mode)|_(backend|size|policy|method|dtype)$|^(max_prefill_tokens|max_total_tokens|context_length|stream_interval|cpu_offload_gb|nnodes|device|model_path)$/;

/** vLLM's files have neither. SGLang 0.4.1 and earlier write only the second. */
const SIGNATURE_KEYS = ["input_throughput", "total_output_tokens_retokenized"];

/** The keys with text that SGLang's clients and bench-serving write themselves. */
const OWN_KEYS = /^(tag|backend|protocol|dataset_name|request_rate|source|gsp_group_distribution)$/;

export const sglang: Importer = {
  program: "SGLang",
  tool: "bench-serving",
  metrics: importedServingMetrics,
  recognises: (row) =>
    row.has("dataset_name") && row.has("completed") && SIGNATURE_KEYS.some((key) => row.has(key)),
  read(rows) {
    const runs = rows.map(runOf);
    const cases = repeatsOf(runs);
    for (const repeats of cases) warnOfUnevenRuns(repeats);
    const version = runs[runs.length - 1].server?.version;
    return {
      cases,
      environment: version === undefined ? {} : { server: { engine: "sglang", version } },
      warnings: warningsFrom({
        "other-definitions":
          !rows.every(isOurs) &&
          "SGLang's TTFT includes connecting, its end-to-end time includes the closing line, and its TPOT takes the first chunk as one token",
      }),
    };
  },
};

const isOurs = (row: Fields): boolean => row.has("source") && row.has("failed");

function runOf(row: Fields): Run {
  refuseUnlessText(row, row.text("backend"));
  const info = row.object("server_info");
  const details = detailsOf(row);
  const claimed = row.required("completed");
  const sent = sentOf(row, details);
  const { empty, tainted } = emptyReplies(row, details);
  const completed = claimed - empty;
  const failed = sent === undefined ? empty || undefined : Math.max(0, sent - completed);
  const figures = tainted ? {} : figuresOf(row);
  const params = { ...workloadOf(row), ...pacingOf(row), numPrompts: details?.length, stream: streamed(row) };
  return {
    name: nameOf(params),
    source: row.text("source") === "simulated" || info.has("simulator") ? "simulated" : "measured",
    params,
    settings: {
      backend: row.text("backend"),
      model: info.text("served_model_name") ?? info.text("model_path"),
      tag: row.text("tag"),
      metadata: metadataOf(row, OWN_KEYS),
    },
    server: serverFactsOf(row),
    durationS: row.required("duration"),
    complete: !tainted,
    values: { completed, failed_requests: failed, duration_s: row.required("duration"), ...figures },
    distributions: distributionsOf(details, figures),
    failures: [
      ...failuresOf((failed ?? 0) - empty, details),
      { cause: "no-tokens", count: empty, messages: ["SGLang counted a reply without output as a success"] },
    ],
    warnings: warningsFrom({
      "uncounted-failures":
        sent === undefined &&
        "SGLang does not record failed requests, so none is known; --output-details would",
      "empty-replies":
        tainted && "SGLang counted replies without output as successes, so that run's figures are left out",
    }),
  };
}

function serverFactsOf(row: Fields): Run["server"] {
  const { raw } = row.object("server_info");
  // A nested config can hold keys.
  const others = Object.keys(raw).filter((key) => SERVER_FACT_NAMES.test(key) && !key.endsWith("config"));
  const facts = [...serverFacts, ...others.sort()].map((key) => [key, raw[key] ?? undefined]);
  // Only the Rust client has a choice of protocol.
  return { ...Object.fromEntries(facts), protocol: row.text("protocol") ?? "http" };
}

/** The mean, or the median where an older release wrote only that. */
function typicalMs(row: Fields, name: string): number | undefined {
  return row.number(`mean_${name}_ms`) ?? row.number(`median_${name}_ms`);
}

/** How many requests there were, where anything tells. */
function sentOf(row: Fields, details?: Detail[]): number | undefined {
  const failed = row.number("failed");
  if (failed !== undefined) return row.required("completed") + failed;
  if (details) return details.length;
  const [share, goodput] = [row.number("slo_attainment"), row.number("request_goodput")];
  return share && goodput ? Math.round((goodput * row.required("duration")) / share) : undefined;
}

/** An error inside a 200 reply is a success to SGLang, with a TTFT of 0 and every token that was asked for. */
function emptyReplies(row: Fields, details?: Detail[]): { empty: number; tainted: boolean } {
  const completed = row.required("completed");
  const all = typicalMs(row, "ttft") === 0 && !row.number("total_output_tokens_retokenized");
  const empty = details?.filter((each) => succeeded(each) && each.ttft === 0).length ?? (all ? completed : 0);
  return { empty, tainted: empty > 0 || (completed > 0 && row.number("median_ttft_ms") === 0) };
}

/** Unknown where no reply had a second token. */
function streamed(row: Fields): boolean | undefined {
  if (typicalMs(row, "itl")) return true;
  const several = (row.number("total_output_tokens") ?? 0) > row.required("completed");
  return several && row.number("median_ttft_ms") !== 0 ? false : undefined;
}

function figuresOf(row: Fields): Run["values"] {
  const ours = isOurs(row);
  // Only on /generate does SGLang know how many tokens a chunk holds.
  const countsTokens = ours || /^sglang(-native)?$/.test(row.text("backend") ?? "");
  const input = ours ? "input_tokens" : "planned_input_tokens";
  // Without streaming these mean nothing, and TPOT can be negative.
  const streaming = streamed(row) !== false && {
    ...rowTimes(row, "ttft"),
    ...rowTimes(row, "tpot"),
    ...rowTimes(row, "itl", countsTokens ? "itl" : "chunk_gap"),
    [countsTokens ? "peak_output_tokens_per_s" : "peak_chunks_per_s"]:
      row.required("duration") >= 2 ? row.number("max_output_tokens_per_s") || undefined : undefined,
  };
  // Older releases leave two of the rates out, which are these quotients.
  const perSecond = (key: string): number | undefined => {
    const total = row.number(key);
    const durationS = row.required("duration");
    return total !== undefined && durationS > 0 ? total / durationS : undefined;
  };
  return {
    [input]: row.number("total_input_tokens"),
    [`${input}_per_s`]: row.has("input_throughput")
      ? row.number("input_throughput")
      : perSecond("total_input_tokens"),
    output_tokens: row.number("total_output_tokens"),
    output_tokens_retokenized: row.number("total_output_tokens_retokenized") || undefined,
    requests_per_s: row.has("request_throughput") ? row.number("request_throughput") : perSecond("completed"),
    output_tokens_per_s: row.number("output_throughput"),
    ...rowTimes(row, "e2e_latency", "e2e"),
    ...streaming,
    mean_concurrency: row.number("concurrency"),
    [ours ? "peak_concurrency" : "requests_in_busiest_second"]: row.number("max_concurrent_requests"),
    reported_goodput_per_s: row.number("request_goodput"),
  };
}

/** Older releases write the random dataset's flags whatever the dataset was. */
function workloadOf(row: Fields): Run["params"] {
  const dataset = row.text("dataset_name");
  if (dataset === "sharegpt")
    return { dataset, sharegptOutputLen: row.number("sharegpt_output_len") ?? null };
  if (dataset === "generated-shared-prefix") {
    const zipf = row.text("gsp_group_distribution") === "zipf";
    return {
      dataset: zipf ? `${dataset} zipf=${row.number("gsp_zipf_alpha")}` : dataset,
      gspNumGroups: row.number("gsp_num_groups"),
      gspPromptsPerGroup: row.number("gsp_prompts_per_group"),
      gspSystemPromptLen: row.number("gsp_system_prompt_len"),
      gspQuestionLen: row.number("gsp_question_len"),
      gspOutputLen: row.number("gsp_output_len"),
      gspRangeRatio: row.number("gsp_range_ratio"),
    };
  }
  if (!/^(random|image|multi-turn)/.test(dataset ?? "")) return { dataset };
  return {
    dataset,
    randomInputLen: row.number("random_input_len"),
    randomOutputLen: row.number("random_output_len"),
    randomRangeRatio: row.number("random_range_ratio"),
  };
}

function pacingOf(row: Fields): Run["params"] {
  const requestRate = requestRateOf(row);
  return {
    maxConcurrency: row.has("max_concurrency") ? row.number("max_concurrency") || null : undefined,
    requestRate,
    arrival: requestRate !== null && !isOurs(row) ? "poisson" : undefined,
  };
}

function warnOfUnevenRuns(repeats: Run[]): void {
  const counts = repeats.map(({ values }) => (values.completed ?? 0) + (values.failed_requests ?? 0));
  const most = largest(counts);
  const fewest = counts.reduce((least, count) => Math.min(least, count));
  repeats[0].warnings.push(
    ...warningsFrom({
      "uneven-runs":
        fewest < most &&
        `its runs have from ${fewest} to ${most} requests: some failed, or --num-prompts differed and they are not repeats`,
    }),
  );
}
