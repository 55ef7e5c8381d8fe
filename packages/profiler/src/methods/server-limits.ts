import type { Client } from "@llmkit/load";
import { type Warning, warningsFrom } from "@llmkit/results";
import type { Settings } from "../settings.js";

export interface ServerLimits {
  maxKvTokens?: number;
  /** Over all ranks, where the server states the limit that it settled on. */
  maxRunning?: number;
  /** Its own settings that shape the surface, so that a server that was set up otherwise is measured afresh. */
  own?: Record<string, unknown>;
  dpSize?: number;
  numGpus?: number;
  warning?: Warning;
}

const SHAPING =
  /^(tp_size|dp_size|ep_size|pp_size|chunked_prefill_size|quantization|kv_cache_dtype|attention_backend|speculative_algorithm|disable_radix_cache|disable_cuda_graph|cache_dtype|enable_prefix_caching)$/;
const shaping = (entries: [string, unknown][]): Record<string, unknown> =>
  Object.fromEntries(entries.filter(([name]) => SHAPING.test(name)));

/** The KV capacity over all ranks, where the server tells it. */
export async function readLimits(client: Client): Promise<ServerLimits> {
  const { engine, contextLength, maxRunning = 1 } = client.server;
  const textOf = (path: string): Promise<string> => client.get(path).catch(() => "");
  if (engine === "llama-server") {
    const message = `llama-server does not say whether its ${maxRunning} slots share their ${contextLength} tokens, so that is taken as the whole capacity; give the capacity if each slot has its own`;
    return {
      maxKvTokens: contextLength,
      warning: maxRunning > 1 ? { code: "capacity-guessed", message } : undefined,
    };
  }
  if (engine === "vllm") {
    const ranks = ((await textOf("/metrics")).match(/^vllm:cache_config_info\{.*/gm) ?? []).map(
      (line) => new Map(Array.from(line.matchAll(/(\w+)="([^"]*)"/g), ([, name, value]) => [name, value])),
    );
    const tokens = ranks.map(
      (labels) =>
        Number(labels.get("kv_cache_size_tokens")) ||
        Number(labels.get("num_gpu_blocks")) * Number(labels.get("block_size")),
    );
    return {
      maxKvTokens: tokens.reduce((sum, each) => sum + each, 0) || undefined,
      own: shaping([...(ranks[0] ?? [])]),
      dpSize: ranks.length || undefined,
    };
  }
  const info = parsed((await textOf("/server_info")) || (await textOf("/get_server_info")));
  const replicas = Number(info.dp_size) || undefined;
  // From SGLang 1.0 on, attention DP has a size of its own, and leaves `dp_size` at 1.
  const dpSize = replicas && replicas * (Number(info.attn_dp_size) || 1);
  // `max_running_requests` is only what was asked for: null by default, and too high where a state cache cuts it.
  const [rankState] = Array.isArray(info.internal_states) ? info.internal_states : [];
  const runningPerRank = Number(rankState?.effective_max_running_requests_per_dp);
  // Before 1.0, the `dp_size` ranks of attention DP are the tensor-parallel ones.
  const ranksShareGpus = info.enable_dp_attention && info.attn_dp_size === undefined;
  // SGLang states both limits for one rank.
  return {
    maxKvTokens: Number(info.max_total_num_tokens) * (dpSize ?? 1) || undefined,
    maxRunning: runningPerRank * (dpSize ?? 1) || undefined,
    own: shaping(Object.entries(info)),
    dpSize,
    numGpus:
      Number(info.tp_size) * (Number(info.pp_size) || 1) * (ranksShareGpus ? 1 : (replicas ?? 1)) ||
      undefined,
  };
}

/** Where the options and the server disagree, or neither knows. */
export function limitWarnings(
  settings: Settings,
  { maxKvTokens, maxRunning: effectiveMaxRunning, dpSize, numGpus, warning }: ServerLimits,
  { contextLength, maxRunning, simulated }: Client["server"],
): Warning[] {
  const stated: [what: string, given?: number, own?: number][] = [
    ["KV tokens", settings.maxKvTokens, warning ? undefined : maxKvTokens],
    ["tokens of context", settings.maxContextLength, contextLength],
    ["running requests", settings.maxRunningRequests, effectiveMaxRunning ?? maxRunning],
  ];
  const beyond = stated
    .filter(([, given = 0, own = Infinity]) => given > own)
    .map(([what, given, own]) => `${own} ${what}, not ${given}`);
  const { attentionDpSize, numGpus: givenGpus = numGpus } = settings;
  const messages = {
    "dp-mismatch":
      (dpSize ?? attentionDpSize) !== attentionDpSize &&
      `the server has ${dpSize} data-parallel ranks, and the attention DP size is ${attentionDpSize}`,
    "gpus-mismatch":
      (numGpus ?? givenGpus) !== givenGpus &&
      `the server states ${numGpus} GPUs, and the figures are for ${givenGpus}`,
    "gpus-assumed":
      !(givenGpus || simulated) &&
      "the server does not state its GPUs, so the figures are for one; give their number",
    "beyond-server":
      beyond.length > 0 &&
      `the server states ${beyond.join(", and ")}, so the profile may state a limit that the server does not have`,
  };
  return [...(warning && settings.maxKvTokens === undefined ? [warning] : []), ...warningsFrom(messages)];
}

function parsed(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}
