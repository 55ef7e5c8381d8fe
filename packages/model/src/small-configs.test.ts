// Loads small configs of our own, one for each layout that expected.test.ts and weights.test.ts check on published
// models. Those files skip where the published configs are absent, and this one runs in any clone.
// Each expected figure is written out from the formulas in the README.
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { kvCache, loadModel, weightBytes } from "./index.js";

const BF16_BYTES = 2;
const sizes = { vocab_size: 100, hidden_size: 64, num_hidden_layers: 4, num_attention_heads: 8 };
const gqa = { ...sizes, num_key_value_heads: 2, head_dim: 16, intermediate_size: 96 };
const qwenMoe = { ...gqa, num_experts: 6, num_experts_per_tok: 2, moe_intermediate_size: 32 };
const mixtralMoe = { ...gqa, num_local_experts: 6, num_experts_per_tok: 2 };

/** A key and a value of 16 for each of 2 KV heads. */
const GQA_LAYER_BYTES = 2 * (16 + 16) * BF16_BYTES;
/** The query and output projections, and the key and value projections. */
const GQA_PARAMS = 2 * 128 * 64 + 2 * 32 * 64;
const TABLE_PARAMS = 100 * 64;
const ROUTER_PARAMS = 6 * 64;
const mlpParams = (width: number) => 3 * 64 * width;

const models = [
  {
    layout: "dense GQA",
    config: { ...gqa, model_type: "qwen3" },
    experts: { isMoe: false, moeLayerIndices: [], routedExpertParams: 0 },
    cache: { bytesPerToken: 4 * GQA_LAYER_BYTES, windows: [] },
    layerParams: 4 * (GQA_PARAMS + mlpParams(96)),
  },
  {
    layout: "MLA, with a dense first layer and shared experts",
    config: {
      ...sizes,
      model_type: "deepseek_v3",
      intermediate_size: 96,
      kv_lora_rank: 24,
      q_lora_rank: 40,
      qk_rope_head_dim: 4,
      qk_nope_head_dim: 12,
      v_head_dim: 10,
      n_routed_experts: 6,
      n_shared_experts: 2,
      num_experts_per_tok: 2,
      moe_intermediate_size: 32,
      first_k_dense_replace: 1,
    },
    experts: { moeLayerIndices: [1, 2, 3], sharedExperts: 2, routedExpertParams: 3 * 6 * mlpParams(32) },
    cache: { bytesPerToken: 4 * (24 + 4) * BF16_BYTES, windows: [] },
    layerParams:
      4 * (40 * 64 + 8 * (12 + 4) * 40 + (24 + 4) * 64 + 8 * (12 + 10) * 24 + 64 * 8 * 10) +
      mlpParams(96) +
      3 * (ROUTER_PARAMS + mlpParams(2 * 32)),
  },
  {
    layout: "experts inside a multimodal model",
    config: {
      model_type: "qwen3_vl_moe",
      text_config: { ...qwenMoe, model_type: "qwen3_vl_moe_text" },
      vision_config: { hidden_size: 20, num_hidden_layers: 9 },
    },
    experts: { moeLayerIndices: [0, 1, 2, 3], topK: 2, routedExpertParams: 4 * 6 * mlpParams(32) },
    cache: { bytesPerToken: 4 * GQA_LAYER_BYTES, windows: [] },
    layerParams: 4 * (GQA_PARAMS + ROUTER_PARAMS),
  },
  {
    layout: "linear attention in three layers of four",
    config: {
      ...qwenMoe,
      model_type: "qwen3_5_moe_text",
      shared_expert_intermediate_size: 48,
      linear_num_key_heads: 2,
      linear_key_head_dim: 8,
      linear_num_value_heads: 4,
      linear_value_head_dim: 12,
      linear_conv_kernel_dim: 4,
    },
    experts: { sharedExperts: 1, sharedIntermediateSize: 48, routedExpertParams: 4 * 6 * mlpParams(32) },
    cache: { bytesPerToken: GQA_LAYER_BYTES, stateBytes: 3 * (48 * 8 * 4 + (2 * 16 + 48) * 3 * BF16_BYTES) },
    // The full layer's queries have a gate. A linear layer has QKV, a gate, two scalars a head and an output.
    layerParams:
      GQA_PARAMS + 128 * 64 + 3 * (80 + 48 + 2 * 4 + 48) * 64 + 4 * (ROUTER_PARAMS + mlpParams(48)),
  },
  {
    layout: "experts as wide as intermediate_size",
    config: { ...mixtralMoe, model_type: "mixtral" },
    experts: { expertIntermediateSize: 96, routedExpertParams: 4 * 6 * mlpParams(96) },
    cache: { bytesPerToken: 4 * GQA_LAYER_BYTES, windows: [] },
    layerParams: 4 * (GQA_PARAMS + ROUTER_PARAMS),
  },
  {
    layout: "attention and experts in sections of their own",
    config: {
      model_type: "dbrx",
      vocab_size: 100,
      d_model: 64,
      n_layers: 4,
      n_heads: 4,
      attn_config: { kv_n_heads: 2 },
      ffn_config: { moe_num_experts: 6, moe_top_k: 3, ffn_hidden_size: 32 },
    },
    experts: { routedExperts: 6, topK: 3, routedExpertParams: 4 * 6 * mlpParams(32) },
    cache: { bytesPerToken: 4 * GQA_LAYER_BYTES, windows: [] },
    layerParams: 4 * ((64 + 32 + 32) * 64 + 64 * 64 + ROUTER_PARAMS),
  },
  {
    layout: "a sliding window in every other layer",
    config: { ...mixtralMoe, model_type: "gpt_oss", sliding_window: 5 },
    experts: { moeLayers: 4, routedExpertParams: 4 * 6 * mlpParams(96) },
    cache: {
      bytesPerToken: 4 * GQA_LAYER_BYTES,
      windows: [{ tokens: 5, bytesPerToken: 2 * GQA_LAYER_BYTES }],
    },
    layerParams: 4 * (GQA_PARAMS + ROUTER_PARAMS),
  },
  {
    layout: "chunked attention, and experts in every other layer",
    config: {
      ...mixtralMoe,
      model_type: "llama4_text",
      attention_chunk_size: 7,
      interleave_moe_layer_step: 2,
      intermediate_size_mlp: 80,
    },
    experts: { moeLayerIndices: [1, 3], sharedExperts: 1, routedExpertParams: 2 * 6 * mlpParams(96) },
    cache: {
      bytesPerToken: 4 * GQA_LAYER_BYTES,
      windows: [{ tokens: 7, bytesPerToken: 3 * GQA_LAYER_BYTES }],
    },
    layerParams: 4 * GQA_PARAMS + 2 * mlpParams(80) + 2 * (ROUTER_PARAMS + mlpParams(96)),
  },
];

test.each(models)("$layout", async ({ config, experts, cache, layerParams }) => {
  const shape = await loadModel(scratchFolder({ "config.json": JSON.stringify(config) }));
  expect(shape).toMatchObject({
    ...experts,
    knownFamily: true,
    embeddingParams: TABLE_PARAMS,
    outputParams: TABLE_PARAMS,
    layerParams,
  });
  expect(kvCache(shape)).toMatchObject({ dtype: "bf16", ...cache });
});

const quantisedModel = (quantization: object) =>
  scratchFolder({
    "config.json": JSON.stringify({ ...qwenMoe, model_type: "qwen3_moe" }),
    "hf_quant_config.json": JSON.stringify({ quantization }),
  });
/** 4.5 bits a weight, and an fp32 scale for each matrix and for its input. */
const nvfp4Bytes = (params: number, matrices: number) => (params * 4.5) / 8 + matrices * 2 * 4;
const nvfp4ExpertBytes = 4 * 6 * nvfp4Bytes(mlpParams(32), 3);
const unquantisedBytes = (2 * TABLE_PARAMS + 4 * ROUTER_PARAMS) * BF16_BYTES;

test.each(["", "config.json"])(
  "NVFP4 that only a side file states is found from the path %j",
  async (file) => {
    const folder = quantisedModel({ quant_algo: "NVFP4", group_size: 16, exclude_modules: ["lm_head"] });
    expect(weightBytes(await loadModel(join(folder, file)))).toEqual({
      routedExperts: nvfp4ExpertBytes,
      other: unquantisedBytes + 4 * nvfp4Bytes(GQA_PARAMS, 4),
    });
  },
);

test("a side file can give the experts NVFP4 and attention FP8", async () => {
  const layers = [0, 1, 2, 3].flatMap((layer) => [
    [`model.layers.${layer}.mlp.experts`, { quant_algo: "NVFP4", group_size: 16 }],
    [`model.layers.${layer}.self_attn`, { quant_algo: "FP8" }],
  ]);
  const folder = quantisedModel({
    quant_algo: "MIXED_PRECISION",
    quantized_layers: Object.fromEntries(layers),
  });
  expect(weightBytes(await loadModel(folder))).toEqual({
    routedExperts: nvfp4ExpertBytes,
    other: unquantisedBytes + 4 * (GQA_PARAMS + 4 * 2 * 4),
  });
});
