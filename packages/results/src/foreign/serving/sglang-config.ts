// Reads the workload and the server's settings from a row of SGLang's serving benchmark.
import type { Fields } from "../fields.js";
import type { ImportedRun, Params } from "../types.js";

// The keys of `server_info` that shape the server's speed. The others are not read, since they can hold API keys.
// Where several differ between two runs, the first in this list names the cases.
const SPEED_SETTINGS = [
  "version",
  "tp_size",
  "dp_size",
  "ep_size",
  "pp_size",
  "dtype",
  "quantization",
  "kv_cache_dtype",
  "attention_backend",
  "speculative_algorithm",
  "speculative_num_steps",
  "speculative_num_draft_tokens",
  "chunked_prefill_size",
  "max_running_requests",
  "mem_fraction_static",
  "page_size",
  "schedule_policy",
  "disable_radix_cache",
  "disable_cuda_graph",
  "enable_torch_compile",
  "enable_dp_attention",
  "enable_hierarchical_cache",
  "kt_num_gpu_experts",
];

// Further such keys, mostly in families that releases keep adding to.
const SPEED_SETTING_PATTERNS = [
  /^(enable|disable|speculative|hicache|cuda_graph|schedule|disaggregation_mode)/,
  /_(backend|size|policy|method|dtype)$/,
  /^(max_prefill_tokens|max_total_tokens|context_length|stream_interval|cpu_offload_gb|nnodes|device|model_path)$/,
];

export function deploymentOf(row: Fields): ImportedRun["deployment"] {
  const serverInfo = row.object("server_info").raw;
  const furtherKeys = Object.keys(serverInfo).filter(isFurtherSpeedSetting).sort();
  const settings = [...SPEED_SETTINGS, ...furtherKeys].map((key) => [key, serverInfo[key] ?? undefined]);
  // Only the Rust client has a choice of protocol.
  return { ...Object.fromEntries(settings), protocol: row.text("protocol") ?? "http" };
}

function isFurtherSpeedSetting(key: string): boolean {
  // A nested config can hold API keys.
  return !key.endsWith("config") && SPEED_SETTING_PATTERNS.some((pattern) => pattern.test(key));
}

/** Only the flags of the dataset that ran are read, since older releases write the random dataset's flags always. */
export function workloadOf(row: Fields): Params {
  const dataset = row.text("dataset_name");
  if (dataset === "sharegpt") {
    return { dataset, sharegptOutputLen: row.number("sharegpt_output_len") ?? null };
  }
  if (dataset === "generated-shared-prefix") {
    const isZipf = row.text("gsp_group_distribution") === "zipf";
    return {
      dataset: isZipf ? `${dataset} zipf=${row.number("gsp_zipf_alpha")}` : dataset,
      gspNumGroups: row.number("gsp_num_groups"),
      gspPromptsPerGroup: row.number("gsp_prompts_per_group"),
      gspSystemPromptLen: row.number("gsp_system_prompt_len"),
      gspQuestionLen: row.number("gsp_question_len"),
      gspOutputLen: row.number("gsp_output_len"),
      gspRangeRatio: row.number("gsp_range_ratio"),
    };
  }
  const usesRandomLengths = /^(random|image|multi-turn)/.test(dataset ?? "");
  if (!usesRandomLengths) return { dataset };
  return {
    dataset,
    randomInputLen: row.number("random_input_len"),
    randomOutputLen: row.number("random_output_len"),
    randomRangeRatio: row.number("random_range_ratio"),
  };
}
