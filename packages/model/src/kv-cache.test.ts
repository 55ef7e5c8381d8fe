import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { tinyConfigs } from "../test/tiny-configs.js";
import { kvBytesFor, kvCache, kvDtypes, parseModelConfig } from "./index.js";

const qwen32 = {
  model_type: "qwen3",
  torch_dtype: "bfloat16",
  hidden_size: 5120,
  num_hidden_layers: 64,
  num_attention_heads: 64,
  num_key_value_heads: 8,
  head_dim: 128,
};
const mla = { ...qwen32, model_type: "other", num_hidden_layers: 1, kv_lora_rank: 512, qk_rope_head_dim: 64 };
const hybrid = {
  ...qwen32,
  model_type: "qwen3_5_text",
  num_hidden_layers: 4,
  linear_num_key_heads: 16,
  linear_num_value_heads: 32,
  linear_key_head_dim: 128,
  linear_value_head_dim: 64,
  linear_conv_kernel_dim: 4,
};
const cacheOf = (config, options?) => kvCache(parseModelConfig(config), options);
const failure = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

test("64 tokens of Qwen3-32B are 16 MiB", () => {
  expect(kvBytesFor(cacheOf(qwen32), 64)).toBe(16 * 2 ** 20);
});

describe("dtype", () => {
  const quantised = (more) => ({ ...qwen32, quantization_config: { quant_method: "fp8", ...more } });

  test.each([
    ["the option", qwen32, "fp8", "fp8", 1],
    ["the config", { ...qwen32, torch_dtype: "float32" }, undefined, "fp32", 4],
    ["bf16 for a config without one", { ...qwen32, torch_dtype: null }, undefined, "bf16", 2],
    ["the outer config first", { dtype: "float16", text_config: qwen32 }, undefined, "fp16", 2],
    ["activations, not quantised weights", quantised({ kv_cache_scheme: null }), undefined, "bf16", 2],
    ["a KV scheme", quantised({ kv_cache_scheme: { num_bits: 8, type: "float" } }), undefined, "fp8", 1],
    ["a KV algorithm", quantised({ kv_cache_quant_algo: "FP8" }), undefined, "fp8", 1],
    ["the option over a KV algorithm", quantised({ kv_cache_quant_algo: "NVFP4" }), "bf16", "bf16", 2],
  ])("follows %s", (_, config, option, dtype, bytes) => {
    expect(cacheOf(config, { dtype: option })).toMatchObject({ dtype, bytesPerToken: 131_072 * bytes });
  });

  test("an unknown one is refused", () => {
    expect(() => cacheOf(qwen32, { dtype: "int4" })).toThrow(failure("invalid-argument", '"int4"'));
    const int8 = quantised({ kv_cache_scheme: { num_bits: 8, type: "int" } });
    expect(() => cacheOf(int8)).toThrow(failure("unsupported-layout", "int8 (kv_cache_scheme"));
  });
});

describe("tensor parallelism", () => {
  test("splits KV heads down to one, and then copies it", () => {
    const sizes = [1, 2, 8, 16, 64].map(
      (tensorParallel) => cacheOf(qwen32, { tensorParallel }).bytesPerToken,
    );
    expect(sizes).toEqual([8, 4, 1, 1, 1].map((heads) => heads * 32_768));
  });

  test("does not split a latent cache", () => {
    expect(cacheOf(mla, { tensorParallel: 8 }).bytesPerToken).toBe(1152);
  });

  test("splits the state of linear layers", () => {
    const perLayer = 32 * 128 * 64 * 4 + (2 * 16 * 128 + 32 * 64) * 3 * 2;
    expect(cacheOf(hybrid, { tensorParallel: 4 }).stateBytes).toBe((3 * perLayer) / 4);
  });

  test.each([0, -1, 1.5, Number.NaN, 3, 128])("refuses a size of %d", (tensorParallel) => {
    expect(() => cacheOf(qwen32, { tensorParallel })).toThrow(failure("invalid-argument", "tensor-parallel"));
  });

  test("refuses a size that splits the attention heads and not the KV heads", () => {
    const config = { ...qwen32, num_attention_heads: 48 };
    expect(() => cacheOf(config, { tensorParallel: 12 })).toThrow(failure("invalid-argument", "8 KV heads"));
  });
});

test("sparse latent attention adds an FP8 indexer key, and has its own FP8 layout", () => {
  const sparse = { ...mla, index_head_dim: 128, index_topk: 2048 };
  expect(cacheOf(sparse).bytesPerToken).toBe(1152 + 132);
  expect(cacheOf(sparse, { dtype: "fp8" }).bytesPerToken).toBe(656 + 132);
  expect(cacheOf(mla, { dtype: "fp8" }).bytesPerToken).toBe(576);
});

test("a linear state keeps its own dtype whatever the KV dtype", () => {
  const convolution = (2 * 16 * 128 + 32 * 64) * 3 * 2;
  const cache = cacheOf({ ...hybrid, mamba_ssm_dtype: "bfloat16" }, { dtype: "fp8" });
  expect(cache).toMatchObject({ bytesPerToken: 2048, stateBytes: 3 * (32 * 128 * 64 * 2 + convolution) });
});

describe("kvBytesFor", () => {
  test("caps windowed layers at their window", () => {
    const cache = cacheOf({
      ...qwen32,
      use_sliding_window: true,
      sliding_window: 100,
      max_window_layers: 16,
    });
    expect(cache).toMatchObject({ bytesPerToken: 64 * 4096, fullBytesPerToken: 16 * 4096 });
    expect([99, 100, 101].map((tokens) => kvBytesFor(cache, tokens) / 4096)).toEqual([6336, 6400, 6416]);
  });

  test("counts a linear state once, and nothing for no tokens", () => {
    const cache = cacheOf(hybrid);
    expect(cache.stateBytes).toBeGreaterThan(0);
    expect(kvBytesFor(cache, 1000)).toBe(1000 * 4096 + cache.stateBytes);
    expect(kvBytesFor(cache, 0)).toBe(0);
  });

  test.each([-1, 0.5, Number.NaN, Number.POSITIVE_INFINITY])("refuses %d tokens", (tokens) => {
    expect(() => kvBytesFor(cacheOf(qwen32), tokens)).toThrow(failure("invalid-argument", "tokens"));
  });
});

test("a model of linear layers alone has no KV cache, rather than one of 0 bytes", () => {
  const config = { ...hybrid, full_attention_interval: 5 };
  expect(() => cacheOf(config)).toThrow(failure("unsupported-layout", "no KV cache"));
});

test("whatever one key holds, the answer is a ModelError or a whole number of bytes above 0", () => {
  const values = fc.oneof(
    fc.constantFrom(0, -1, 1.5, 2 ** 53, 2 ** 52, Number.NaN, undefined),
    fc.jsonValue(),
  );
  const anyKey = fc.constantFrom(
    ...new Set(tinyConfigs.flatMap(Object.keys)),
    "quantization_config",
    "dtype",
  );
  const cases = fc.tuple(fc.constantFrom(...tinyConfigs), anyKey, values, fc.constantFrom(...kvDtypes));
  fc.assert(
    fc.property(cases, ([config, key, value, dtype]) => {
      let cache;
      try {
        cache = cacheOf({ ...config, [key]: value }, { dtype });
      } catch (error) {
        return error.name === "ModelError";
      }
      return Number.isSafeInteger(cache.bytesPerToken) && cache.bytesPerToken > 0;
    }),
    { numRuns: 10_000 },
  );
});
