import { type ModelShape, parseModelConfig } from "@llmkit/model";

/** The model of a simulated run that names none. */
export const sampleModel: { name: string; shape: ModelShape } = {
  name: "Qwen/Qwen3-30B-A3B",
  shape: parseModelConfig({
    model_type: "qwen3_moe",
    hidden_size: 2048,
    num_hidden_layers: 48,
    vocab_size: 151_936,
    num_attention_heads: 32,
    num_key_value_heads: 4,
    head_dim: 128,
    max_position_embeddings: 40_960,
    num_experts: 128,
    num_experts_per_tok: 8,
    moe_intermediate_size: 768,
  }),
};
