import { describe, expect, test } from "vitest";
import { parseModelConfig } from "./index.js";

const sizes = { hidden_size: 64, num_hidden_layers: 6, num_attention_heads: 8 };
const base = { ...sizes, num_key_value_heads: 2, intermediate_size: 96 };
const moe = { num_experts: 4, num_experts_per_tok: 2, moe_intermediate_size: 32 };
const mla = { kv_lora_rank: 16, qk_rope_head_dim: 4 };
const parse = (keys) => parseModelConfig({ ...base, ...keys });
const each = (value) => Array(6).fill(value);

describe("layers", () => {
  const window = { sliding_window: 16 };
  const on = { ...window, use_sliding_window: true, max_window_layers: 4 };
  const kda = { kda_layers: [1, 2, 4], num_heads: 2, head_dim: 8, short_conv_kernel_size: 4 };
  const letter = (layer) => (layer.window?.kind ?? layer.kind)[0];

  // g: full GQA, s: sliding, c: chunked, m: MLA, l: linear
  test.each([
    ["mistral", window, "ssssss"],
    ["mistral", { sliding_window: null }, "gggggg"],
    ["qwen2", { ...on, use_sliding_window: false }, "gggggg"],
    ["qwen2", { ...on, use_sliding_window: null }, "gggggg"],
    ["qwen2", on, "ggggss"],
    ["qwen2_moe", { ...on, ...moe }, "sgsggg"],
    ["gemma2", { ...window, sliding_window_size: 16 }, "sgsgsg"],
    ["gemma3_text", window, "sssssg"],
    ["phi3", { sliding_window: null, full_attn_mod: 1 }, "gggggg"],
    ["llama4_text", { ...moe, no_rope_layers: [] }, "cccgcc"],
    ["llama4_text", { ...moe, attention_chunk_size: null }, "gggggg"],
    [
      "minimax_m1",
      { ...moe, attn_type_list: [0, 0, 1, 0, 0, 1], layernorm_full_attention_alpha: 3.5 },
      "llgllg",
    ],
    ["kimi_linear", { ...mla, ...moe, linear_attn_config: kda }, "llmlmm"],
    ["new", { ...window, max_position_embeddings: 16 }, "gggggg"],
    ["new", { ...window, layer_types: each("full_attention").with(1, "sliding_attention") }, "gsgggg"],
  ])("%s with %j", (model_type, keys, letters) => {
    const { attention } = parse({ model_type, ...keys });
    expect(attention.map(letter).join("")).toBe(letters);
  });
});

test.each([
  ["GPT-2", { model_type: "gpt2", n_embd: 64, n_layer: 2, n_head: 8 }, 8, 8],
  ["Falcon-7B", { ...sizes, model_type: "falcon", num_kv_heads: 8 }, 1, 8],
  ["Falcon-40B", { ...sizes, model_type: "falcon", num_kv_heads: 2, new_decoder_architecture: true }, 2, 8],
  ["ChatGLM", { ...sizes, multi_query_attention: true, multi_query_group_num: 2, kv_channels: 16 }, 2, 16],
  ["MPT", { ...sizes, attn_config: { attn_type: "multiquery_attention", sliding_window_size: -1 } }, 1, 8],
  ["Gemma 3", { text_config: { model_type: "gemma3_text", hidden_size: 64, num_hidden_layers: 2 } }, 4, 256],
  ["Qwen-Omni", { thinker_config: { text_config: base } }, 2, 8],
])("reads the heads of a config like %s's", (_, config, kvHeads, headDim) => {
  expect(parseModelConfig(config).attention[0]).toMatchObject({ kvHeads, headDim });
});

test("a nested config gives the rules, and the outer one the name", () => {
  const text_config = { ...base, ...mla, ...moe, model_type: "kimi_k2", first_k_dense_replace: 1 };
  const shape = parseModelConfig({ model_type: "kimi_k25", text_config, vision_config: { window_size: 8 } });
  expect(shape).toMatchObject({ modelType: "kimi_k25", knownFamily: true, moeLayers: 5 });
  expect(parse({ model_type: "new" }).knownFamily).toBe(false);
});

describe("experts", () => {
  test.each([
    [{ first_k_dense_replace: 1, moe_layer_freq: 2 }, [2, 4]],
    [{ moe_layer_freq: [0, 1, 1, 0, 0, 1] }, [1, 2, 5]],
    [{ decoder_sparse_step: 2, mlp_only_layers: [3] }, [1, 5]],
    [{ interleave_moe_layer_step: 3 }, [2, 5]],
    [{ interleave_moe_layer_step: 3, moe_layers: [0, 1] }, [0, 1]],
    [{ moe_layer_start_index: 2, moe_layer_end_index: -1 }, [2, 3, 4, 5]],
    [{ moe_layer_start_index: 1, moe_layer_end_index: 4, moe_layer_interval: 2 }, [1, 3]],
    [{ first_k_dense_replace: 1, mlp_layer_types: each("dense").with(4, "sparse") }, [4]],
    [{ first_k_dense_replace: 6 }, []],
    [{ num_experts: 0 }, []],
    [{ is_moe: false }, []],
  ])("%j puts them in layers %j", (keys, moeLayerIndices) => {
    expect(parse({ ...moe, ...keys })).toMatchObject({
      isMoe: moeLayerIndices.length > 0,
      moeLayerIndices,
      routedExpertParams: 3 * 64 * 32 * 4 * moeLayerIndices.length,
    });
  });

  test("Hunyuan's lists for each layer count as numbers", () => {
    const lists = { moe_topk: each(3), moe_intermediate_size: each(32), num_shared_expert: each(2) };
    const keys = { model_type: "hunyuan_v1_moe", num_experts: 4, ...lists, expert_hidden_dim: 32 };
    const unused = { use_cla: false, cla_share_factor: 2, kv_lora_rank: null, use_mla: false };
    expect(parse({ ...keys, ...unused })).toMatchObject({ topK: 3, sharedIntermediateSize: 64 });
    expect(parse({ ...keys, use_mixed_mlp_moe: false }).sharedExperts).toBe(0);
  });

  test("experts on a narrower input have fewer parameters", () => {
    expect(parse({ ...moe, routed_expert_hidden_size: 16 }).routedExpertParams).toBe(3 * 16 * 32 * 4 * 6);
  });
});

describe("errors name the key", () => {
  const fails = (code) => (keys, key) => {
    expect(() => parse(keys)).toThrow(
      expect.objectContaining({ code, message: expect.stringContaining(key) }),
    );
  };

  test.each([
    [{ num_hidden_layers: null }, "num_hidden_layers"],
    [{ text_config: { hidden_size: 64, num_hidden_layers: 2 } }, "text_config.num_attention_heads"],
    [{ model_type: "mixtral", num_key_value_heads: undefined }, "num_key_value_heads"],
    [{ model_type: "deepseek_v3" }, "kv_lora_rank"],
    [{ qk_rope_head_dim: 4 }, "kv_lora_rank"],
    [{ kv_lora_rank: 16 }, "qk_rope_head_dim"],
    [{ ...mla, layer_types: each("indexed_attention") }, "index_head_dim"],
    [{ hidden_size: 60 }, "head_dim"],
    [{ sliding_window: 16 }, "layer_types"],
    [{ layer_types: each("sliding_attention") }, "sliding_window"],
    [{ full_attention_interval: 2 }, "linear_conv_kernel_dim"],
    [{ num_experts_per_tok: 2 }, "num_experts"],
    [{ model_type: "mixtral" }, "num_local_experts"],
    [{ expert_count: 8 }, "expert_count"],
    [{ ffn_config: { moe_top_k: 2 } }, "ffn_config."],
    [{ num_experts: 4 }, "num_experts_per_tok"],
    [{ model_type: "qwen3_moe", num_local_experts: 4, num_experts_per_tok: 2 }, "moe_intermediate_size"],
  ])("missing: %j", fails("missing-key"));

  test.each([
    [{ is_encoder_decoder: true }, "is_encoder_decoder"],
    [{ model_type: "bert" }, "model_type"],
    [{ use_bidirectional_attention: true }, "use_bidirectional_attention"],
    [{ num_kv_shared_layers: 2 }, "num_kv_shared_layers"],
    [{ use_cla: true, cla_share_factor: 2 }, "use_cla"],
    [{ compress_ratios: each(4), qk_rope_head_dim: 4 }, "compress_ratios"],
    [{ hybrid_override_pattern: "M-M*M-" }, "hybrid_override_pattern"],
    [{ mamba_d_state: 16 }, "mamba_d_state"],
    [{ linear_num_key_heads: 2 }, "linear_num_key_heads"],
    [{ global_head_dim: 16 }, "global_head_dim"],
    [{ num_key_value_heads: each(2).with(3, 4) }, "num_key_value_heads"],
    [{ num_query_groups: 1 }, "num_query_groups"],
    [{ layer_types: each("conv") }, '"conv"'],
    [{ attn_config: { sliding_window_size: 16 } }, "attn_config.sliding_window_size"],
    [{ ...mla, index_head_dim: 8, indexer_types: each("pooled") }, '"pooled"'],
    [{ ...mla, sliding_window: 16, layer_types: each("sliding_attention") }, "kv_lora_rank"],
    [{ ...moe, expert_layer_stride: 2 }, "expert_layer_stride"],
    [{ ...moe, moe_bottleneck_size: 16 }, "moe_bottleneck_size"],
    [{ ...moe, n_shared_experts: 2, shared_intermediate_size: 32 }, "shared_intermediate_size"],
  ])("unsupported: %j", fails("unsupported-layout"));

  test.each([
    [{ head_dim: 0 }, "head_dim"],
    [{ num_key_value_heads: 3 }, "num_key_value_heads"],
    [{ hidden_size: "64" }, "hidden_size"],
    [{ num_hidden_layers: 1e9 }, "num_hidden_layers"],
    [{ layer_types: ["full_attention"] }, "layer_types has 1 entries for 6 layers"],
    [{ ...moe, num_experts_per_tok: 5 }, "num_experts_per_tok"],
    [{ torch_dtype: "int8" }, "torch_dtype"],
    [{ linear_attn_config: { kda_layers: [0, 1, 2], full_attn_layers: [3, 4, 5] } }, "full_attn_layers"],
  ])("invalid: %j", fails("invalid-config"));
});

test.each([
  [{}, null],
  [{ hidden_act: "swish", mlp_bias: false, swiglu_limits: [0, 0] }, null],
  [{ hidden_act: "gelu" }, 'the activation "gelu"'],
  [{ hidden_act: "silu", hidden_activation: "relu2" }, 'the activation "relu2"'],
  [{ swiglu_limit: 7 }, "a clamped or scaled activation (swiglu_limit)"],
  [{ mlp_up_softcap: 30 }, "a clamped or scaled activation (mlp_up_softcap)"],
  [{ mlp_bias: true }, "biases (mlp_bias)"],
  [{ routed_expert_hidden_size: 16 }, "a projected input (routed_expert_hidden_size)"],
])("with %j, experts differ from plain SiLU ones by %s", (keys, difference) => {
  expect(parse({ ...moe, ...keys }).expertDifference).toBe(difference);
});
