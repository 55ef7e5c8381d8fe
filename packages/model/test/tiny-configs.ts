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
const slidingThenFull = hybrid("sliding_attention", "full_attention").with(5, "full_attention");
const gemma4 = { ...wide, ...window, layer_types: slidingThenFull, global_head_dim: 32 };
const nemotron = {
  ...wide,
  ssm_state_size: 10,
  mamba_num_heads: 8,
  mamba_head_dim: 12,
  n_groups: 2,
  conv_kernel: 4,
  chunk_size: 8,
};
const nemotronExperts = { ...routed, n_routed_experts: 4, moe_shared_expert_intermediate_size: 56 };
const laterLayers = [0, 0, 1, 1, 1, 1];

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
  ["glm_moe_dsa", { ...mla, ...deepseek, ...indexer, index_topk_freq: 2, index_skip_topk_offset: 3 }],
  [
    "deepseek_v4",
    {
      ...base,
      ...routed,
      ...indexer,
      ...window,
      intermediate_size: undefined,
      n_routed_experts: 4,
      num_key_value_heads: 1,
      head_dim: 32,
      qk_rope_head_dim: 8,
      q_lora_rank: 20,
      o_lora_rank: 12,
      o_groups: 2,
      compress_ratios: [0, 4, 128, 4, 128, 4, 0],
      num_nextn_predict_layers: 1,
    },
  ],
  [
    "gemma4_text",
    {
      ...gemma4,
      attention_k_eq_v: true,
      num_global_key_value_heads: 1,
      hidden_size_per_layer_input: 0,
      enable_moe_block: true,
      num_experts: 4,
      top_k_experts: 2,
      moe_intermediate_size: 24,
    },
  ],
  [
    "gemma4_text",
    {
      ...gemma4,
      num_kv_shared_layers: 2,
      use_double_wide_mlp: true,
      hidden_size_per_layer_input: 10,
      vocab_size_per_layer_input: 60,
    },
  ],
  ["nemotron_h", { ...nemotron, hybrid_override_pattern: "M-M*M-" }],
  ["nemotron_h", { ...nemotron, ...nemotronExperts, hybrid_override_pattern: "MEM*E*", moe_latent_size: 20 }],
  [
    "mimo_v2_flash",
    {
      ...wide,
      ...routed,
      ...window,
      v_head_dim: 10,
      n_routed_experts: 4,
      // transformers ignores both lists, and fixes these patterns in its code.
      hybrid_layer_pattern: [0, 1, 1, 1, 1, 0],
      moe_layer_freq: [0, 1, 1, 1, 1, 1],
    },
  ],
  [
    "minimax_m3_vl_text",
    {
      ...wide,
      ...mixtral,
      rotary_dim: 8,
      dense_intermediate_size: 72,
      shared_intermediate_size: 56,
      moe_layer_freq: laterLayers,
      sparse_attention_config: {
        sparse_attention_freq: laterLayers,
        sparse_index_dim: 24,
        sparse_num_index_heads: 2,
        sparse_block_size: 2,
        sparse_topk_blocks: 3,
      },
    },
  ],
  [
    "step3p5",
    {
      ...base,
      ...window,
      head_dim: 16,
      num_attention_groups: 2,
      moe_num_experts: 4,
      moe_top_k: 2,
      moe_intermediate_size: 24,
      share_expert_dim: 56,
      tie_word_embeddings: true,
      moe_layers_enum: "2,3,5",
      layer_types: [...slidingThenFull, "sliding_attention"],
      num_nextn_predict_layers: 1,
      attention_other_setting: { attention_type: "sliding_attention", num_attention_heads: 6 },
    },
  ],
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
