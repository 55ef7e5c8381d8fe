import { expect, test } from "vitest";
import { parseModelConfig } from "../index.js";

const base = { hidden_size: 64, num_hidden_layers: 2, num_attention_heads: 8 };
const read = (quantization_config) => parseModelConfig({ ...base, quantization_config }).quantization;
const compressed = (...schemes) => ({
  quant_method: "compressed-tensors",
  config_groups: Object.fromEntries(schemes.map((weights, i) => [`group_${i}`, { weights }])),
});
const int4 = { num_bits: 4, type: "int", group_size: 32, symmetric: true };

// The bytes of all the tensors that store one matrix of 1024 × 1024.
const N = 1024 * 1024;
test.each([
  [{ quant_method: "fp8", weight_block_size: [128, 128] }, 8, N + 8 * 8 * 4],
  [{ quant_method: "fp8" }, 8, N],
  [{ quant_method: "mxfp4" }, 4, (N / 32) * 17],
  [{ quant_algo: "NVFP4" }, 4, (N / 16) * 9],
  [{ quant_method: "awq", bits: 4, group_size: 128 }, 4, N / 2 + 8 * 1024 * 2 + 8 * 128 * 4],
  [{ quant_method: "gptq", bits: 8, group_size: -1 }, 8, N],
  [{ load_in_4bit: true }, 4, N / 2 + (N / 64) * 4],
  [{ load_in_4bit: true, bnb_4bit_use_double_quant: true }, 4, N / 2 + N / 64 + 64 * 4],
  [compressed(int4, int4), 4, N / 2 + (N / 32) * 2],
  [compressed({ ...int4, symmetric: false }), 4, N / 2 + (N / 32) * 2 + N / 64],
  [compressed({ num_bits: 4, type: "float", group_size: 16 }), 4, (N / 16) * 9],
])("%j counts its scales", (config, bits, bytes) => {
  expect(read(config)).toMatchObject({ bits, bytesPerWeight: bytes / N });
});

test.each([
  [{ quant_method: "hqq" }, "hqq"],
  [{ quant_method: "fp8", quant_algo: "MIXED_PRECISION" }, "fp8"],
  [compressed(int4, { num_bits: 8, type: "float" }), "compressed-tensors"],
])("%j has a name and no size", (config, method) => {
  expect(read(config)).toMatchObject({ method, bits: null, bytesPerWeight: null });
});

test.each([null, {}, compressed(), { quant_algo: null, kv_cache_quant_algo: "FP8" }])(
  "%j leaves the weights unquantised",
  (config) => expect(read(config)).toBeNull(),
);

test("a nested model's quantisation is found", () => {
  const text_config = { ...base, quantization_config: compressed(int4) };
  expect(parseModelConfig({ text_config }).quantization).toMatchObject({ bits: 4, groupSize: 32 });
});

test("a block of no weights is refused", () => {
  expect(() => read({ quant_method: "fp8", weight_block_size: [0, 128] })).toThrow(
    "quantization_config.weight_block_size must be",
  );
});
