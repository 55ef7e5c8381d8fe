import type { Json, Keys } from "./keys.js";

/** What a model type's code fixes and its config does not say. */
export interface Family {
  /** What transformers takes for keys that configs leave out. */
  defaults?: Json;
  /** Keys whose absence the general rules would misread, say as multi-head attention. A list is a choice. */
  needs?: (string | string[])[];
  /** Whether layer `i` uses the sliding window, where the config has no `layer_types`. */
  slides?: (i: number, keys: Keys) => boolean;
  /** The experts' width is `intermediate_size`, which elsewhere is that of dense layers. */
  plainExpertSize?: boolean;
}

const KV = "num_key_value_heads";
const MLA = ["kv_lora_rank", "qk_rope_head_dim"];
const everyLayer = (): boolean => true;
const fromMaxWindowLayers = (i: number, keys: Keys): boolean => i >= keys.required("max_window_layers", 0);
const allButEvery =
  (period: number) =>
  (i: number, keys: Keys): boolean =>
    (i + 1) % (keys.optional(["sliding_window_pattern", "_sliding_window_pattern"]) ?? period) !== 0;

const qwenWindow = { use_sliding_window: false, sliding_window: 4096 };
const qwenHybrid = { head_dim: 256, full_attention_interval: 4 };
const gemma = { head_dim: 256, sliding_window: 4096 };
const deepseek = { first_k_dense_replace: 3, n_shared_experts: 1 };
const glm = { first_k_dense_replace: 1, n_shared_experts: 1 };

/** Keyed by the `model_type` of the language model, without a `_text` ending. */
const FAMILIES: Record<string, Family> = {
  "llama phi gpt2 gptj gpt_neox opt bloom olmo olmo2 granite cohere": {},
  "mistral ministral": { needs: [KV], defaults: { sliding_window: 4096 }, slides: everyLayer },
  ministral3: { needs: [KV, "head_dim"], slides: everyLayer },
  starcoder2: { needs: [KV], slides: everyLayer },
  phi3: { slides: everyLayer },
  "mixtral phimoe": { needs: [KV], slides: everyLayer, plainExpertSize: true },
  "olmoe flex_olmo granitemoe granitemoeshared": { plainExpertSize: true },
  granitemoehybrid: { needs: ["layer_types", "shared_intermediate_size"], plainExpertSize: true },
  "falcon gpt_bigcode": { defaults: { multi_query: true } },
  dbrx: { needs: ["attn_config", "ffn_config"] },

  "qwen2 qwen2_vl qwen2_5_vl": { needs: [KV], defaults: qwenWindow, slides: fromMaxWindowLayers },
  "qwen3 qwen3_vl": { needs: [KV], defaults: { ...qwenWindow, head_dim: 128 }, slides: fromMaxWindowLayers },
  qwen2_moe: {
    needs: [KV],
    defaults: { ...qwenWindow, shared_expert_intermediate_size: 5632 },
    slides: (i, keys) => i % 2 === 0 && !fromMaxWindowLayers(i, keys),
  },
  "qwen3_moe qwen3_vl_moe qwen3_omni_moe": { needs: [KV], defaults: qwenWindow, slides: everyLayer },
  qwen3_5: { needs: [KV], defaults: qwenHybrid },
  "qwen3_next qwen3_5_moe": {
    needs: [KV],
    defaults: { ...qwenHybrid, shared_expert_intermediate_size: 512 },
  },

  deepseek_v2: { needs: MLA, defaults: { n_shared_experts: 2 } },
  "deepseek_v3 kimi_k2": { needs: MLA, defaults: deepseek },
  "deepseek_v32 glm_moe_dsa": { needs: [...MLA, "index_head_dim"], defaults: deepseek },
  kimi_linear: {
    needs: [...MLA, ["linear_attn_config", "layer_types"]],
    defaults: { first_k_dense_replace: 1, num_shared_experts: 1 },
  },
  minicpm3: { needs: MLA },
  "glm glm4 ernie4_5 seed_oss": { needs: [KV], defaults: { head_dim: 128 } },
  "glm4_moe glm4v_moe": { needs: [KV], defaults: glm },
  glm4_moe_lite: { needs: MLA, defaults: glm },

  gpt_oss: {
    needs: [KV],
    defaults: { head_dim: 64, sliding_window: 128 },
    slides: allButEvery(2),
    plainExpertSize: true,
  },
  llama4: {
    needs: [KV],
    defaults: { head_dim: 128, attention_chunk_size: 8192, no_rope_layer_interval: 4, n_shared_experts: 1 },
    plainExpertSize: true,
  },
  "minimax minimax_text_01 minimax_m1": {
    needs: [KV, ["layer_types", "attn_type_list"]],
    plainExpertSize: true,
  },
  minimax_m2: { needs: [KV], defaults: { head_dim: 128 }, plainExpertSize: true },
  ernie4_5_moe: { needs: [KV], defaults: { moe_layer_start_index: 1, moe_num_shared_experts: 2 } },
  hunyuan_v1_dense: {},
  "hunyuan hunyuan_v1_moe": { defaults: { num_shared_expert: 1 }, plainExpertSize: true },

  gemma: { needs: [KV], defaults: { head_dim: 256 } },
  gemma2: { defaults: { ...gemma, [KV]: 4 }, slides: allButEvery(2) },
  // The published multimodal configs hold only the keys that differ from these.
  gemma3: {
    defaults: { ...gemma, num_attention_heads: 8, [KV]: 4, max_position_embeddings: 131_072 },
    slides: allButEvery(6),
  },
  "cohere2 olmo3": { defaults: { sliding_window: 4096 }, slides: allButEvery(4) },
};

const BY_TYPE = new Map(
  Object.entries(FAMILIES).flatMap(([types, family]) =>
    types.split(" ").map((type) => [type, family] as const),
  ),
);

export function familyName(modelType: string): string {
  return modelType.replace(/_text$/, "");
}

export function familyOf(name: string): Family | undefined {
  return BY_TYPE.get(name);
}
