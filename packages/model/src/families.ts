// What each family's code in transformers fixes, and its configs therefore need not say.
import type { ConfigKeys, JsonObject } from "./config-keys.js";

export interface Family {
  /** The `model_type` of each language model in the family, without a `_text` ending. */
  types: string[];
  /** What transformers takes for keys that configs leave out. */
  defaults?: JsonObject;
  /**
   * Keys whose absence the general rules would misread, for example as multi-head attention.
   * An inner list means that any one of its keys will do.
   */
  requiredKeys?: (string | string[])[];
  /** Whether layer `index` uses the sliding window, where the config has no `layer_types`. */
  isSlidingLayer?: (index: number, keys: ConfigKeys) => boolean;
  /** The experts' width is `intermediate_size`, which elsewhere is that of dense layers. */
  usesIntermediateSizeForExperts?: boolean;
  /** The experts have an up and a down projection, and no gate. */
  hasUngatedExperts?: boolean;
  /** The reader in `layouts/` that the family's layers need. */
  layout?: "deepseek-v4" | "gemma4" | "mimo" | "minimax-m3" | "nemotron-h" | "nemotron-nas" | "step";
  /** The format in which servers keep the KV cache, where they have no other for the family. */
  kvQuantization?: string;
}

const KV_HEADS = "num_key_value_heads";
const MLA_KEYS = ["kv_lora_rank", "qk_rope_head_dim"];
const everyLayer = (): boolean => true;
const fromMaxWindowLayers = (index: number, keys: ConfigKeys): boolean =>
  index >= keys.requiredInteger("max_window_layers", 0);
/** Every layer slides except each `period`-th one. The config may give another period. */
const allButEvery =
  (period: number) =>
  (index: number, keys: ConfigKeys): boolean =>
    (index + 1) % (keys.optionalInteger(["sliding_window_pattern", "_sliding_window_pattern"]) ?? period) !==
    0;

const qwenWindow = { use_sliding_window: false, sliding_window: 4096 };
const qwenHybrid = { head_dim: 256, full_attention_interval: 4 };
const gemma = { head_dim: 256, sliding_window: 4096 };
const deepseek = { first_k_dense_replace: 3, n_shared_experts: 1 };
const glm = { first_k_dense_replace: 1, n_shared_experts: 1 };

const FAMILIES: Family[] = [
  {
    types: ["llama", "phi", "gpt2", "gptj", "gpt_neox", "opt", "bloom", "olmo", "olmo2", "granite", "cohere"],
  },
  {
    types: ["mistral", "ministral"],
    requiredKeys: [KV_HEADS],
    defaults: { sliding_window: 4096 },
    isSlidingLayer: everyLayer,
  },
  { types: ["ministral3"], requiredKeys: [KV_HEADS, "head_dim"], isSlidingLayer: everyLayer },
  { types: ["starcoder2"], requiredKeys: [KV_HEADS], isSlidingLayer: everyLayer },
  { types: ["phi3"], isSlidingLayer: everyLayer },
  {
    types: ["mixtral", "phimoe"],
    requiredKeys: [KV_HEADS],
    isSlidingLayer: everyLayer,
    usesIntermediateSizeForExperts: true,
  },
  { types: ["olmoe", "flex_olmo", "granitemoe", "granitemoeshared"], usesIntermediateSizeForExperts: true },
  {
    types: ["granitemoehybrid"],
    requiredKeys: ["layer_types", "shared_intermediate_size"],
    usesIntermediateSizeForExperts: true,
  },
  { types: ["falcon", "gpt_bigcode"], defaults: { multi_query: true } },
  { types: ["dbrx"], requiredKeys: ["attn_config", "ffn_config"] },

  {
    types: ["qwen2", "qwen2_vl", "qwen2_5_vl"],
    requiredKeys: [KV_HEADS],
    defaults: qwenWindow,
    isSlidingLayer: fromMaxWindowLayers,
  },
  {
    types: ["qwen3", "qwen3_vl"],
    requiredKeys: [KV_HEADS],
    defaults: { ...qwenWindow, head_dim: 128 },
    isSlidingLayer: fromMaxWindowLayers,
  },
  {
    types: ["qwen2_moe"],
    requiredKeys: [KV_HEADS],
    defaults: { ...qwenWindow, shared_expert_intermediate_size: 5632 },
    isSlidingLayer: (index, keys) => index % 2 === 0 && !fromMaxWindowLayers(index, keys),
  },
  {
    types: ["qwen3_moe", "qwen3_vl_moe", "qwen3_omni_moe"],
    requiredKeys: [KV_HEADS],
    defaults: qwenWindow,
    isSlidingLayer: everyLayer,
  },
  { types: ["qwen3_5"], requiredKeys: [KV_HEADS], defaults: qwenHybrid },
  {
    types: ["qwen3_next", "qwen3_5_moe"],
    requiredKeys: [KV_HEADS],
    defaults: { ...qwenHybrid, shared_expert_intermediate_size: 512 },
  },

  { types: ["deepseek_v2"], requiredKeys: MLA_KEYS, defaults: { n_shared_experts: 2 } },
  { types: ["deepseek_v3", "kimi_k2"], requiredKeys: MLA_KEYS, defaults: deepseek },
  {
    types: ["deepseek_v32", "glm_moe_dsa"],
    requiredKeys: [...MLA_KEYS, "index_head_dim"],
    defaults: deepseek,
  },
  {
    types: ["kimi_linear"],
    requiredKeys: [...MLA_KEYS, ["linear_attn_config", "layer_types"]],
    defaults: { first_k_dense_replace: 1, num_shared_experts: 1 },
  },
  {
    types: ["deepseek_v4", "deepseek_ref"],
    requiredKeys: [["compress_ratios", "layer_types"]],
    defaults: { n_shared_experts: 1, index_topk: 512, index_n_heads: 64 },
    layout: "deepseek-v4",
    kvQuantization: "fp8",
  },
  { types: ["minicpm3"], requiredKeys: MLA_KEYS },
  { types: ["glm", "glm4", "ernie4_5", "seed_oss"], requiredKeys: [KV_HEADS], defaults: { head_dim: 128 } },
  { types: ["glm4_moe", "glm4v_moe"], requiredKeys: [KV_HEADS], defaults: glm },
  { types: ["glm4_moe_lite"], requiredKeys: MLA_KEYS, defaults: glm },

  {
    types: ["gpt_oss"],
    requiredKeys: [KV_HEADS],
    defaults: { head_dim: 64, sliding_window: 128 },
    isSlidingLayer: allButEvery(2),
    usesIntermediateSizeForExperts: true,
  },
  {
    types: ["llama4"],
    requiredKeys: [KV_HEADS],
    defaults: { head_dim: 128, attention_chunk_size: 8192, no_rope_layer_interval: 4, n_shared_experts: 1 },
    usesIntermediateSizeForExperts: true,
  },
  {
    types: ["minimax", "minimax_text_01", "minimax_m1"],
    requiredKeys: [KV_HEADS, ["layer_types", "attn_type_list"]],
    usesIntermediateSizeForExperts: true,
  },
  {
    types: ["minimax_m2"],
    requiredKeys: [KV_HEADS],
    defaults: { head_dim: 128 },
    usesIntermediateSizeForExperts: true,
  },
  {
    types: ["minimax_m3", "minimax_m3_vl"],
    requiredKeys: [KV_HEADS],
    defaults: {
      head_dim: 128,
      dense_intermediate_size: 12_288,
      shared_intermediate_size: 3072,
      index_head_dim: 128,
      index_n_heads: 4,
      index_block_size: 128,
      index_topk_blocks: 16,
    },
    usesIntermediateSizeForExperts: true,
    layout: "minimax-m3",
  },
  {
    types: ["mimo_v2", "mimo_v2_flash"],
    requiredKeys: [
      KV_HEADS,
      "head_dim",
      "v_head_dim",
      ["hybrid_layer_pattern", "layer_types"],
      ["moe_layer_freq", "mlp_layer_types"],
    ],
    layout: "mimo",
  },
  {
    types: ["step3p5", "step3p7"],
    requiredKeys: [
      [KV_HEADS, "num_attention_groups"],
      ["share_expert_dim", "share_expert_dims"],
      "layer_types",
    ],
    defaults: { head_dim: 128, first_k_dense_replace: 3 },
    layout: "step",
  },
  {
    types: ["nemotron_h"],
    requiredKeys: [
      KV_HEADS,
      ["hybrid_override_pattern", "layers_block_type"],
      ["head_dim", "attention_head_dim"],
    ],
    defaults: { moe_shared_expert_intermediate_size: 7688 },
    hasUngatedExperts: true,
    layout: "nemotron-h",
  },
  { types: ["nemotron-nas"], layout: "nemotron-nas" },
  {
    types: ["ernie4_5_moe"],
    requiredKeys: [KV_HEADS],
    defaults: { moe_layer_start_index: 1, moe_num_shared_experts: 2 },
  },
  { types: ["hunyuan_v1_dense"] },
  {
    types: ["hunyuan", "hunyuan_v1_moe"],
    defaults: { num_shared_expert: 1 },
    usesIntermediateSizeForExperts: true,
  },

  { types: ["gemma"], requiredKeys: [KV_HEADS], defaults: { head_dim: 256 } },
  { types: ["gemma2"], defaults: { ...gemma, [KV_HEADS]: 4 }, isSlidingLayer: allButEvery(2) },
  // The published multimodal configs hold only the keys that differ from these.
  {
    types: ["gemma3"],
    defaults: { ...gemma, num_attention_heads: 8, [KV_HEADS]: 4, max_position_embeddings: 131_072 },
    isSlidingLayer: allButEvery(6),
  },
  {
    types: ["gemma4"],
    requiredKeys: [KV_HEADS],
    defaults: {
      head_dim: 256,
      global_head_dim: 512,
      sliding_window: 512,
      enable_moe_block: false,
      hidden_size_per_layer_input: 256,
      vocab_size_per_layer_input: 262_144,
    },
    isSlidingLayer: allButEvery(6),
    layout: "gemma4",
  },
  { types: ["cohere2", "olmo3"], defaults: { sliding_window: 4096 }, isSlidingLayer: allButEvery(4) },
];

/** A multimodal model's config gives its language model the family's type with `_text` added. */
export function baseModelType(modelType: string): string {
  return modelType.replace(/_text$/, "");
}

export function familyOf(baseType: string): Family | undefined {
  return FAMILIES.find(({ types }) => types.includes(baseType));
}
