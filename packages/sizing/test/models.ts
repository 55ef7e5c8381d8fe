export { llama8b, qwen30b } from "../../profiler/test/models.js";

/** The shape of Qwen3-32B. */
export const qwen32b = {
  model_type: "qwen3",
  hidden_size: 5120,
  num_hidden_layers: 64,
  intermediate_size: 25_600,
  vocab_size: 151_936,
  num_attention_heads: 64,
  num_key_value_heads: 8,
  head_dim: 128,
  max_position_embeddings: 40_960,
};

/** The shape of DeepSeek-V3, with its FP8 blocks. */
export const deepseekV3 = {
  model_type: "deepseek_v3",
  hidden_size: 7168,
  num_hidden_layers: 61,
  intermediate_size: 18_432,
  vocab_size: 129_280,
  num_attention_heads: 128,
  kv_lora_rank: 512,
  q_lora_rank: 1536,
  qk_rope_head_dim: 64,
  n_routed_experts: 256,
  num_experts_per_tok: 8,
  moe_intermediate_size: 2048,
  quantization_config: { quant_method: "fp8", weight_block_size: [128, 128] },
};
