/** The shape of Llama 3.1 8B. */
export const llama8b = {
  model_type: "llama",
  hidden_size: 4096,
  num_hidden_layers: 32,
  intermediate_size: 14_336,
  vocab_size: 128_256,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  max_position_embeddings: 131_072,
};

/** The shape of Qwen3-30B-A3B. */
export const qwen30b = {
  model_type: "qwen3_moe",
  hidden_size: 2048,
  num_hidden_layers: 48,
  vocab_size: 151_936,
  num_attention_heads: 32,
  num_key_value_heads: 4,
  head_dim: 128,
  intermediate_size: 6144,
  num_experts: 128,
  num_experts_per_tok: 8,
  moe_intermediate_size: 768,
};
