// Reads a config whose layout is not supported as if it were an ordinary transformer's, for a rough estimate.
import { isObject } from "@llmkit/core";
import { isEnabled, type JsonObject } from "./config-keys.js";
import { ModelError } from "./error.js";
import { levelsOf, NESTED_MODEL_KEYS, parseModelConfig } from "./parse.js";
import { QUANTIZATION_KEYS } from "./quantization/read.js";
import type { ModelShape } from "./shape.js";

/** The keys that mean the same in every family. */
const COMMON_KEYS = new Set([
  "hidden_size",
  "num_hidden_layers",
  "num_attention_heads",
  "num_key_value_heads",
  "head_dim",
  "kv_lora_rank",
  "q_lora_rank",
  "qk_rope_head_dim",
  "qk_nope_head_dim",
  "v_head_dim",
  "n_routed_experts",
  "num_experts",
  "num_local_experts",
  "num_experts_per_tok",
  "n_shared_experts",
  "moe_num_experts",
  "moe_k",
  "moe_intermediate_size",
  "intermediate_size",
  "first_k_dense_replace",
  "moe_layer_freq",
  "mlp_layer_types",
  "vocab_size",
  "max_position_embeddings",
  "dtype",
  "torch_dtype",
  "tie_word_embeddings",
  "expert_dtype",
  "quantization",
  "quantization_bit",
]);

/** Keys by which layers differ in what they hold. Jamba's have either Mamba or attention, and only some have experts. */
const LAYER_KIND_KEYS = [
  "hybrid_override_pattern",
  "layers_block_type",
  "block_configs",
  "expert_layer_period",
];

/** Like `parseModelConfig`, but a layout that is not supported is read by the common keys alone. */
export function parseRoughly(config: unknown): ModelShape {
  try {
    return parseModelConfig(config);
  } catch (error) {
    if (!(error instanceof ModelError) || error.code !== "unsupported-layout") throw error;
    const shape = parseCommonKeys(config);
    const key = LAYER_KIND_KEYS.find((name) =>
      levelsOf(config as JsonObject).some((level) => isEnabled(level.get(name))),
    );
    if (!key) return shape;
    const reason = `${key} gives layers of different kinds, which are not supported`;
    return { ...shape, unreadLayers: reason, weights: { source: "unknown", reason } };
  }
}

export function parseCommonKeys(config: unknown): ModelShape {
  const common = commonKeysOf(config as JsonObject);
  // Without `kv_lora_rank`, these keys belong to some newer attention, and must not be read as MLA's.
  if (!common.kv_lora_rank) {
    common.qk_rope_head_dim = null;
    common.qk_nope_head_dim = null;
  }
  return parseModelConfig(common);
}

function commonKeysOf(config: JsonObject): JsonObject {
  const inner = NESTED_MODEL_KEYS.map((name) => config[name]).find(isObject);
  const own = Object.fromEntries(Object.entries(config).filter(([name]) => COMMON_KEYS.has(name)));
  const section = QUANTIZATION_KEYS.map((name) => config[name]).find(isEnabled);
  // The innermost sizes win, since they are the language model's. The outermost quantisation wins, as in servers.
  return {
    ...own,
    ...(inner && commonKeysOf(inner)),
    ...(isObject(section) && { quantization_config: section }),
  };
}
