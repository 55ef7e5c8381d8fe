/** The shape of Llama 3.1 8B. */
export const llama8b = {
  ...{
    model_type: "llama",
    hidden_size: 4096,
    num_hidden_layers: 32,
    intermediate_size: 14_336,
    vocab_size: 128_256,
  },
  ...{ num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 131_072 },
};
