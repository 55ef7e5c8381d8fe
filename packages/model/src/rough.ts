import { isObject } from "@llmkit/core";
import { ModelError } from "./error.js";
import type { Json } from "./keys.js";
import { levelsOf, NESTED, parseModelConfig } from "./parse.js";
import { QUANTIZATION } from "./quantization/read.js";
import { isOn } from "./screen.js";
import type { ModelShape } from "./shape.js";

/** The keys that mean the same in every family. */
const PLAIN = new Set([
  ...["hidden_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads", "head_dim"],
  ...["kv_lora_rank", "q_lora_rank", "qk_rope_head_dim", "qk_nope_head_dim", "v_head_dim"],
  ...[
    "n_routed_experts",
    "num_experts",
    "num_local_experts",
    "num_experts_per_tok",
    "n_shared_experts",
    "moe_num_experts",
    "moe_k",
  ],
  ...[
    "moe_intermediate_size",
    "intermediate_size",
    "first_k_dense_replace",
    "moe_layer_freq",
    "mlp_layer_types",
  ],
  ...["vocab_size", "max_position_embeddings", "dtype", "torch_dtype", "tie_word_embeddings"],
  "expert_dtype",
  "quantization",
  "quantization_bit",
]);

/** Keys by which layers differ in what they hold. Nemotron's have either Mamba, attention or experts. */
const LAYER_KINDS = ["hybrid_override_pattern", "layers_block_type", "block_configs", "expert_layer_period"];

/** Like `parseModelConfig`, but a layout that is not supported is read by its plain keys alone. */
export function parseRoughly(config: unknown): ModelShape {
  try {
    return parseModelConfig(config);
  } catch (error) {
    if (!(error instanceof ModelError) || error.code !== "unsupported-layout") throw error;
    const plain = plainKeysOf(config as Json);
    // A rotary size without a latent belongs to some newer attention.
    if (!plain.kv_lora_rank) Object.assign(plain, { qk_rope_head_dim: null, qk_nope_head_dim: null });
    const shape = parseModelConfig(plain);
    const key = LAYER_KINDS.find((name) => levelsOf(config as Json).some((level) => isOn(level.get(name))));
    if (!key) return shape;
    const reason = `${key} gives layers of different kinds, which are not supported`;
    return { ...shape, unreadLayers: reason, weights: { source: "unknown", reason } };
  }
}

function plainKeysOf(config: Json): Json {
  const inner = NESTED.map((name) => config[name]).find(isObject);
  const own = Object.fromEntries(Object.entries(config).filter(([name]) => PLAIN.has(name)));
  const section = QUANTIZATION.map((name) => config[name]).find(isOn);
  // The language model's sizes come first, and the outermost quantisation.
  return {
    ...own,
    ...(inner && plainKeysOf(inner)),
    ...(isObject(section) && { quantization_config: section }),
  };
}
