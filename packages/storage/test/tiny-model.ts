/** The config of a model whose KV cache takes 256 bytes a token. */
export const tinyLlama = {
  model_type: "llama",
  torch_dtype: "bfloat16",
  num_hidden_layers: 2,
  hidden_size: 64,
  intermediate_size: 64,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  vocab_size: 100,
};
