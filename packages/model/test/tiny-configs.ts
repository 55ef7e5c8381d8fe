const base = {
  vocab_size: 64,
  pad_token_id: 0,
  hidden_size: 48,
  intermediate_size: 40,
  num_hidden_layers: 6,
  num_attention_heads: 4,
};
const gqa = { ...base, num_key_value_heads: 2 };
const wide = { ...gqa, head_dim: 16 };
const window = { sliding_window: 5 };
const qwenWindow = { ...window, use_sliding_window: true, max_window_layers: 4 };
const mla = {
  ...base,
  num_key_value_heads: 4,
  kv_lora_rank: 20,
  q_lora_rank: 24,
  qk_rope_head_dim: 8,
  qk_nope_head_dim: 12,
  v_head_dim: 10,
};
const routed = { num_experts_per_tok: 2, moe_intermediate_size: 24 };
const groups = { n_group: 1, topk_group: 1 };
const deepseek = { ...routed, ...groups, n_routed_experts: 4, n_shared_experts: 3, first_k_dense_replace: 2 };
const indexer = { index_head_dim: 16, index_n_heads: 2, index_topk: 4 };
const qwen = { ...routed, num_experts: 4 };
const qwenShared = { ...qwen, shared_expert_intermediate_size: 56 };
const mixtral = { num_local_experts: 4, num_experts_per_tok: 2 };
const deltaNet = {
  full_attention_interval: 3,
  linear_num_key_heads: 2,
  linear_num_value_heads: 4,
  linear_key_head_dim: 8,
  linear_value_head_dim: 12,
  linear_conv_kernel_dim: 4,
};
const llama4 = { ...wide, ...mixtral, intermediate_size_mlp: 56, attention_chunk_size: 5 };
const gpt2 = { vocab_size: 64, n_embd: 48, n_layer: 3, n_head: 4 };
const falcon = { ...base, num_kv_heads: 2 };
const hybrid = (linear, full) => [linear, linear, full, linear, full, linear];

/** Written with the keys of published configs. No two sizes are equal, so a swapped key shows. */
export const tinyConfigs = [
  ...["llama", "phi", "olmo", "olmo2", "granite", "cohere"].map((type) => [type, gqa]),
  ...["qwen2", "gemma", "glm", "glm4", "ernie4_5", "seed_oss", "hunyuan_v1_dense"].map((type) => [
    type,
    wide,
  ]),
  ...["mistral", "ministral", "ministral3", "gemma2"].map((type) => [type, { ...wide, ...window }]),
  ...["phi3", "starcoder2", "olmo3", "cohere2"].map((type) => [type, { ...gqa, ...window }]),
  ["gemma3_text", { ...wide, ...window, sliding_window_pattern: 3 }],
  ["qwen2", { ...gqa, ...qwenWindow }],
  ["qwen3", { ...wide, ...qwenWindow }],
  ["qwen2_moe", { ...gqa, ...qwenShared, ...qwenWindow, decoder_sparse_step: 2 }],
  ["qwen3_moe", { ...wide, ...qwen, ...qwenWindow, decoder_sparse_step: 2, mlp_only_layers: [3] }],
  ["qwen3_next", { ...wide, ...qwenShared, ...deltaNet, mlp_only_layers: [0] }],
  ["qwen3_5_text", { ...wide, ...deltaNet }],
  ["qwen3_5_moe_text", { ...wide, ...qwenShared, ...deltaNet }],
  ...["deepseek_v2", "deepseek_v3"].map((type) => [type, { ...mla, ...deepseek }]),
  ...["deepseek_v32", "glm_moe_dsa"].map((type) => [type, { ...mla, ...deepseek, ...indexer }]),
  ["minicpm3", mla],
  ["glm4_moe", { ...wide, ...deepseek }],
  ["glm4_moe_lite", { ...mla, ...deepseek, first_k_dense_replace: 1 }],
  [
    "kimi_linear",
    {
      ...mla,
      q_lora_rank: null,
      num_experts: 4,
      num_experts_per_token: 2,
      num_shared_experts: 2,
      moe_intermediate_size: 24,
      first_k_dense_replace: 2,
      linear_attn_config: {
        kda_layers: [1, 2, 4, 5],
        full_attn_layers: [3, 6],
        num_heads: 2,
        head_dim: 16,
        short_conv_kernel_size: 4,
      },
    },
  ],
  ...["mixtral", "phimoe"].map((type) => [type, { ...gqa, ...mixtral, ...window }]),
  ["gpt_oss", { ...wide, ...mixtral, ...window }],
  ["llama4_text", { ...llama4, interleave_moe_layer_step: 2 }],
  ["llama4_text", { ...llama4, moe_layers: [0, 4], no_rope_layers: [0, 1, 1, 0, 1, 1] }],
  ["minimax", { ...wide, ...mixtral, layer_types: hybrid("linear_attention", "full_attention") }],
  ["minimax_m2", { ...wide, ...mixtral }],
  ...["olmoe", "flex_olmo"].map((type) => [type, { ...gqa, num_experts: 4, num_experts_per_tok: 2 }]),
  ["granitemoe", { ...gqa, ...mixtral }],
  ["granitemoeshared", { ...gqa, ...mixtral, shared_intermediate_size: 56 }],
  [
    "granitemoehybrid",
    {
      ...gqa,
      ...mixtral,
      shared_intermediate_size: 56,
      layer_types: hybrid("mamba", "attention"),
      mamba_n_heads: 8,
      mamba_d_head: 12,
      mamba_n_groups: 2,
      mamba_d_state: 10,
      mamba_d_conv: 4,
      mamba_chunk_size: 8,
    },
  ],
  [
    "ernie4_5_moe",
    {
      ...gqa,
      moe_num_experts: 4,
      moe_k: 2,
      moe_intermediate_size: 24,
      moe_num_shared_experts: 1,
      moe_layer_start_index: 2,
      moe_layer_end_index: 4,
      moe_layer_interval: 2,
    },
  ],
  ["hunyuan_v1_moe", { ...wide, num_experts: 4, moe_topk: [2, 2, 2, 2, 2, 2] }],
  [
    "dbrx",
    {
      vocab_size: 64,
      d_model: 48,
      n_layers: 3,
      n_heads: 4,
      attn_config: { kv_n_heads: 2, clip_qkv: 8, rope_theta: 10_000 },
      ffn_config: { hidden_size: 48, moe_num_experts: 4, moe_top_k: 2, ffn_hidden_size: 40 },
    },
  ],
  ["gpt2", gpt2],
  ["gpt_bigcode", { ...gpt2, multi_query: false }],
  ["falcon", { ...falcon, num_kv_heads: 4, multi_query: false }],
  ["falcon", { ...falcon, multi_query: true, new_decoder_architecture: true }],
].map(([type, keys]) => ({ model_type: type, ...keys }));
