import { expect, test } from "vitest";
import { idealStep } from "../../test/gpus.js";
import { findGpuSheet, kvCache, parseModelConfig, roofline, weightBytes } from "../index.js";
import { parseRoughly } from "../rough.js";

// Every matrix but the routers is 128 × 128. Layer 0 is dense, and the other 11 have 4 experts.
const SIZE = 128;
const model = {
  model_type: "qwen3_moe",
  hidden_size: SIZE,
  vocab_size: SIZE,
  intermediate_size: SIZE,
  moe_intermediate_size: SIZE,
  num_hidden_layers: 12,
  mlp_only_layers: [0],
  num_attention_heads: 1,
  num_key_value_heads: 1,
  num_experts: 4,
  num_experts_per_tok: 2,
};
const ATTENTION = 12 * 4;
const IN_BLOCKS = ATTENTION + 3;
const EXPERTS = 11 * 4 * 3;
const PLAIN = 2 * SIZE * SIZE;
const plain = weightBytes(parseModelConfig(model));

const shapeWith = (quantization_config: object, changes = {}) =>
  parseModelConfig({ ...model, ...changes, quantization_config });

/** How many expert matrices and how many others were quantised, where each then takes `bytes`. */
function quantised(config: object, bytes: number, changes = {}): number[] {
  const before = weightBytes(parseModelConfig({ ...model, ...changes }));
  const after = weightBytes(shapeWith(config, changes));
  return [before.routedExperts - after.routedExperts, before.other - after.other].map(
    (saved) => saved / (PLAIN - bytes),
  );
}

const FP8_BLOCK = SIZE * SIZE + 4;
const FP8_STATIC = SIZE * SIZE + 8;
const NVFP4 = (SIZE * SIZE * 9) / 16 + 8;
const MXFP4 = (SIZE * SIZE * 17) / 32;
const AWQ = (SIZE * SIZE) / 2 + SIZE * 2.5;
const GPTQ = AWQ + SIZE * 4;
const INT4 = (SIZE * SIZE) / 2 + SIZE * 2;
const NF4 = (SIZE * SIZE * 9) / 16 + 64;

const fp8 = { quant_method: "fp8", weight_block_size: [128, 128] };
const nvfp4 = { quant_algo: "NVFP4" };
const awq = { quant_method: "awq", bits: 4, group_size: 128 };
const gptq = { ...awq, quant_method: "gptq" };
const nf4 = { quant_method: "bitsandbytes", load_in_4bit: true };
const int4 = { num_bits: 4, type: "int", group_size: 128 };
const compressed = (targets: string[], ignore: string[] = []) => ({
  quant_method: "compressed-tensors",
  config_groups: { group_0: { targets, weights: int4 } },
  ignore,
});
const mixed = (...modules: string[]) => ({
  quant_algo: "MIXED_PRECISION",
  quantized_layers: Object.fromEntries(modules.map((name) => [name, { quant_algo: "FP8" }])),
});
const quarkFp4 = { weight: { dtype: "fp4", qscheme: "per_group", group_size: 32, scale_format: "e8m0" } };
const quark = { quant_method: "quark", global_quant_config: quarkFp4, exclude: ["lm_head"] };

test.each<[object, number, number, number]>([
  [fp8, FP8_BLOCK, EXPERTS, IN_BLOCKS],
  [{ ...fp8, ignore: ["re:.*self_attn.*"] }, FP8_BLOCK, EXPERTS, 3],
  [{ ...fp8, exclude_modules: ["*self_attn*"] }, FP8_BLOCK, EXPERTS, 3],
  [{ ...awq, ignored_layers: ["self_attn"] }, AWQ, EXPERTS, 3],
  [{ ...nvfp4, modules_to_not_convert: ["self_attn"] }, NVFP4, EXPERTS, 3],
  [mixed("model.layers.1.self_attn.qkv_proj", "model.layers.1.self_attn.o_proj"), FP8_STATIC, 0, 4],
  [
    mixed("model.layers.1.mlp.experts.gate_up_proj", "model.layers.2.mlp.experts.down_proj"),
    FP8_STATIC,
    12,
    0,
  ],
  [{ ...fp8, modules_to_not_convert: ["model.layers.1"] }, FP8_BLOCK, EXPERTS - 12, IN_BLOCKS - 4],
  [{ ...fp8, modules_to_not_convert: ["gate", "model.layers.0.mlp.gate"] }, FP8_BLOCK, EXPERTS, IN_BLOCKS],
  [{ ...fp8, modules_to_not_convert: ["model.layers.*.self_attn"] }, FP8_BLOCK, EXPERTS, 3],
  [{ ...fp8, modules_to_not_convert: [".*(q|k)_proj"] }, FP8_BLOCK, EXPERTS, IN_BLOCKS - 24],
  [{ ...fp8, modules_to_convert: ["embed_tokens"] }, FP8_BLOCK, EXPERTS, IN_BLOCKS + 1],
  [{ ...fp8, ignored_layers: ["model.layers.2.self_attn.qkv_proj"] }, FP8_BLOCK, EXPERTS, IN_BLOCKS - 3],
  [
    { ...fp8, ignored_layers: ["model.layers.2.mlp.experts.gate_up_proj"] },
    FP8_BLOCK,
    EXPERTS - 8,
    IN_BLOCKS,
  ],
  [
    { ...fp8, ignored_layers: ["model.layers.2.mlp.experts.3.up_proj.weight"] },
    FP8_BLOCK,
    EXPERTS - 1,
    IN_BLOCKS,
  ],

  [nvfp4, NVFP4, EXPERTS, IN_BLOCKS],
  [{ ...nvfp4, exclude_modules: ["*.mlp.gate"] }, NVFP4, EXPERTS, IN_BLOCKS + 1],
  [{ ...nvfp4, exclude_modules: ["lm_head", "model.layers.1.*"] }, NVFP4, EXPERTS - 12, IN_BLOCKS - 4],
  [{ ...nvfp4, exclude_modules: ["lm_head", "model.layers.1*"] }, NVFP4, EXPERTS - 36, IN_BLOCKS - 12],
  [{ ...nvfp4, ignore: ["lm_head", "*self_attn*"] }, NVFP4, EXPERTS, 3],
  [mixed("model.layers.1.mlp.experts", "lm_head"), FP8_STATIC, 12, 1],
  [mixed("model.layers.1.mlp.experts.2.up_proj", "model.layers.0.self_attn.o_proj"), FP8_STATIC, 1, 1],

  [compressed(["Linear"]), INT4, EXPERTS, IN_BLOCKS + 1],
  [compressed(["Linear", "Embedding"], ["lm_head"]), INT4, EXPERTS, IN_BLOCKS + 1],
  [compressed(["Linear"], ["lm_head", "self_attn", "model.layers.0"]), INT4, EXPERTS, IN_BLOCKS],
  [compressed(["Linear"], ["re:.*self_attn.*", "re:lm_"]), INT4, EXPERTS, 3],
  [compressed(["Linear"], ["re:^(?!.*experts\\.).*"]), INT4, EXPERTS, 0],
  [compressed(["re:.*experts\\.[01]\\.", "model.layers.0.mlp.up_proj"]), INT4, EXPERTS / 2, 1],
  [
    { quant_method: "compressed-tensors", config_groups: { W4A16: ["Linear"] } },
    INT4,
    EXPERTS,
    IN_BLOCKS + 1,
  ],

  [{ ...awq, modules_to_not_convert: ["self_attn", "model.layers.0."] }, AWQ, EXPERTS, 0],
  [{ ...gptq, lm_head: true }, GPTQ, EXPERTS, IN_BLOCKS + 1],
  [{ ...gptq, modules_in_block_to_quantize: [["self_attn.q_proj"], ["self_attn.o_proj"]] }, GPTQ, 0, 24],
  [{ ...gptq, dynamic: { "+:.*o_proj": {}, "-:.*attn.*": {} } }, GPTQ, EXPERTS, 12 + 3],

  [nf4, NF4, EXPERTS, IN_BLOCKS],
  [{ ...nf4, llm_int8_skip_modules: ["model.layers.1.mlp"] }, NF4, EXPERTS - 12, IN_BLOCKS + 1],

  [{ quant_method: "mxfp4", modules_to_not_convert: ["model.layers.3.mlp"] }, MXFP4, EXPERTS - 12, 0],
  [{ ...quark, exclude: ["lm_head", "*self_attn*", "model.layers.0"] }, MXFP4, EXPERTS, 3],
  [{ ...quark, layer_quant_config: { "*.mlp.*": { weight: null } } }, MXFP4, 0, ATTENTION],
])("%j quantises the matrices that it names", (config, bytes, experts, others) => {
  expect(quantised(config, bytes)).toEqual([experts, others]);
});

test("where formats overlap, a name wins over a pattern and a pattern over a class", () => {
  const int8 = { ...int4, num_bits: 8 };
  const config_groups = {
    all: { targets: ["Linear", "model.layers.0.self_attn.q_proj"], weights: int4 },
    attention: { targets: ["re:.*self_attn.*"], weights: int8 },
  };
  const narrow = weightBytes(shapeWith(compressed(["Linear"])));
  const wider = weightBytes(shapeWith({ quant_method: "compressed-tensors", config_groups }));
  expect(wider.other - narrow.other).toBe(((ATTENTION - 1) * SIZE * SIZE) / 2);
});

test("GPTQ's dynamic overrides the bits and the group", () => {
  const dynamic = { ".*experts.*": { bits: 8, group_size: 32 } };
  const { routedExperts } = weightBytes(shapeWith({ ...gptq, dynamic }));
  expect(routedExperts).toBe(EXPERTS * (SIZE * SIZE + SIZE * 4 * 3 + SIZE * 4));
});

test("experts may have a format of their own beside FP8", () => {
  expect(weightBytes(shapeWith(fp8, { expert_dtype: "fp4" })).routedExperts).toBe(EXPERTS * MXFP4);
  const quantized_layers = { "model.layers.1.mlp.experts": nvfp4 };
  const { routedExperts } = weightBytes(
    shapeWith({ ...fp8, quant_algo: "MIXED_PRECISION", quantized_layers }),
  );
  expect(routedExperts).toBe(12 * NVFP4 + (EXPERTS - 12) * FP8_BLOCK);
});

test.each(["model.language_model", "language_model.model", "model"])(
  "a multimodal model's layers may be listed under %s, and its tower's layers are not they",
  (root) => {
    const ignore = ["lm_head", `${root}.layers.1*`, "vision_tower.encoder.layers.2.self_attn.q_proj"];
    const text_config = { ...model, quantization_config: { ...nvfp4, ignore } };
    const { routedExperts, other } = weightBytes(parseModelConfig({ quantization_config: {}, text_config }));
    expect(plain.routedExperts - routedExperts).toBe((EXPERTS - 36) * (PLAIN - NVFP4));
    expect(plain.other - other).toBe((IN_BLOCKS - 12) * (PLAIN - NVFP4));
  },
);

test("a family's own names are used, and an unknown family's are taken from the list", () => {
  const ignore = ["lm_head", "re:.*block_sparse_moe\\.experts.*w2"];
  for (const model_type of ["mixtral", "novel"]) {
    const counts = quantised(compressed(["Linear"], ignore), INT4, { model_type });
    expect(counts).toEqual([(EXPERTS * 2) / 3, IN_BLOCKS]);
  }
});

test("a rough reading keeps the lists", () => {
  const quantization_config = { ...nvfp4, ignore: ["lm_head", "*self_attn*"] };
  const text_config = { ...model, mlp_only_layers: [], num_kv_shared_layers: 1, quantization_config: null };
  expect(weightBytes(parseRoughly({ quantization_config, text_config }))).toEqual(
    weightBytes(shapeWith(quantization_config, { mlp_only_layers: [] })),
  );
});

test.each<[object, string]>([
  [{ quantization_config: { quant_method: "hqq" } }, '"hqq"'],
  [{ quantization_config: { bits: 4 } }, "names no quant_method"],
  [{ quantization_config: { quant_method: "modelopt", quant_algo: "IQ2_XS" } }, '"IQ2_XS"'],
  [{ quantization_config: { ...mixed(), quantized_layers: { lm_head: { quant_algo: "FP3" } } } }, '"FP3"'],
  [{ quantization_config: mixed() }, "quantized_layers"],
  [{ quantization_config: mixed("backbone.blocks.0.mixer") }, "name no module"],
  [{ quantization_config: { ...compressed(["Linear"]), format: "marlin-24" } }, '"marlin-24"'],
  [{ quantization_config: { ...compressed([]), sparsity_config: { format: "sparse-bitmask" } } }, "bitmask"],
  [{ quantization_config: compressed(["Linear"], ["re:("]) }, "regular expression"],
  [{ quantization_config: { ...fp8, ignored_layers: [1] } }, "ignored_layers"],
  [{ quantization_config: { ...quark, global_quant_config: { weight: { dtype: "bfp16" } } } }, '"bfp16"'],
  [{ quantization_config: nf4, model_type: "gpt_oss" }, "stacked experts"],
  [{ quantization_config: nf4, transformers_version: "5.2.0" }, "stacked experts"],
  [
    { quantization_config: { ...nvfp4, ignore: ["model.layers.0.mixer.in_proj"] }, model_type: "novel" },
    "mixer",
  ],
  [{ quantization: { bits: 4, group_size: 64 } }, '"mlx"'],
  [{ quantize: "w8a8_dynamic" }, "w8a8_dynamic"],
  [{ quantization_config: { ...gptq, extra_config: { "model.layers.0": { bits: 16 } } } }, "extra_config"],
  [{ expert_dtype: "fp4" }, '"fp4"'],
])("%j has a KV cache, and its weights are refused by name", (changes, name) => {
  const shape = parseModelConfig({ ...model, ...changes });
  const refusal = expect.objectContaining({
    code: "unsupported-quantization",
    message: expect.stringContaining(name),
  });
  const gpu = findGpuSheet("h200");
  expect(kvCache(shape).dtype).toBe("bf16");
  expect(() => weightBytes(shape)).toThrow(refusal);
  expect(() => roofline(shape, { gpu })).toThrow(refusal);
  expect(roofline(shape, { gpu, weightDtype: "fp8" }).kvTokens).toBeGreaterThan(0);
});

test.each<[object, string]>([
  [{ ...nvfp4, kv_cache_quant_algo: "FP8" }, "fp8"],
  [{ ...fp8, kv_cache_scheme: "static" }, "fp8"],
  [{ quant_method: "modelopt", quantization: { ...nvfp4, kv_cache_quant_algo: "NVFP4" } }, "nvfp4"],
  [{ ...compressed(["Linear"]), kv_cache_scheme: { type: "int", num_bits: 8 } }, "int8"],
  [{ ...quark, kv_cache_quant_config: { "*k_proj": { output_tensors: { dtype: "fp8_e4m3" } } } }, "fp8"],
])("%j has a KV cache in %s", (config, format) => {
  expect(shapeWith(config).kvQuantization).toBe(format);
});

test("a decoding step reads each matrix at its own size", () => {
  const stepMs = (shape) => idealStep(shape).dense + idealStep(shape).experts;
  const saved =
    stepMs(parseModelConfig(model)) - stepMs(shapeWith(mixed("model.layers.1.mlp.experts", "lm_head")));
  // One request reaches half of the layer's 12 expert matrices.
  expect(saved).toBeCloseTo((6 + 1) * (PLAIN - FP8_STATIC), 3);
});
