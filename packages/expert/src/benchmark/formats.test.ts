import { join } from "node:path";
import { expect, test } from "vitest";
import { ggufFile } from "../../../../test/gguf.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { codesOf, run, valuesOf } from "../../test/layer-runs.js";
import { config, startPair } from "../../test/layers.js";
import { planExpertBenchmark } from "../index.js";
import { Checker } from "./checker.js";

const sizes = { hiddenSize: 256, intermediateSize: 256 };
const layer = { ...sizes, numExperts: 4, topK: 2 };
const WEIGHTS = 3 * 256 * 256;

function configWith(keys) {
  const text = JSON.stringify({ ...config, hidden_size: 256, moe_intermediate_size: 256, ...keys });
  return scratchFolder({ "config.json": text });
}

test.each([sizes, layer])("a list of formats gives a checked case for each, with %j", async (model) => {
  const { cases } = await run({ ...model, weightFormat: ["q4_k", "fp8", "fp32"] });
  expect(cases.map(({ name, params }) => [name, params.weightFormat])).toEqual([
    ["batch=5 format=q4_k", "q4_k"],
    ["batch=5 format=fp8", "fp8"],
    ["batch=5 format=fp32", undefined],
  ]);
  expect(cases.map((each) => valuesOf(each).verified_requests)).toEqual([12, 12, 12]);
  expect(cases.map((each) => valuesOf(each).rms_error > 1e-3)).toEqual([true, false, false]);
});

test("the default format is the config's own, and a client learns it from the server", async () => {
  const model = configWith({ quantization_config: { quant_method: "awq", bits: 4, group_size: 64 } });
  const { server } = await startPair({ model });
  expect(server.info).toMatchObject({
    weightFormat: "awq",
    groupSize: 64,
    weightBytes: WEIGHTS * (0.5 + 3 / 64),
  });
  const [measured] = (await run({ mode: "client", port: server.port })).cases;
  expect([measured.params.weightFormat, valuesOf(measured).verified_requests]).toEqual(["awq", 12]);
  await expect(run({ mode: "client", port: server.port, weightFormat: ["awq", "q4_0"] })).rejects.toThrow(
    "cannot sweep",
  );
});

test("a backend that widens the weights says so", async () => {
  const document = await run({ ...sizes, weightFormat: "q4_0", backend: "wasm" });
  expect([codesOf(document).includes("dequantized"), valuesOf(document.cases[0]).verified_requests]).toEqual([
    true,
    12,
  ]);
  expect(codesOf(await run({ ...sizes, weightFormat: "q4_0" }))).not.toContain("dequantized");
});

test("a plan refuses a kernel that cannot run one of the formats", async () => {
  const options = { ...sizes, kernel: "avx512", weightFormat: ["fp8", "q8_0"] };
  await expect(planExpertBenchmark(options)).rejects.toThrow("avx512, which cannot run q8_0");
});

/** Three layers of two experts. Only the last is Q8_0, and the others are Q4_0. */
function mixedGguf() {
  const tensors = [0, 1, 2].flatMap((block) => {
    const [type, blockBytes] = block === 2 ? [8, 34] : [2, 18];
    // Each block starts with an fp16 scale of 1/128.
    const byteAt = (_, at) => [0, 0x20][at % blockBytes] ?? (at * at) % 251;
    const data = Buffer.from(Array.from({ length: ((2 * 64 * 64) / 32) * blockBytes }, byteAt));
    return ["gate", "up", "down"].map((name) => ({
      name: `blk.${block}.ffn_${name}_exps.weight`,
      shape: [2, 64, 64],
      type,
      data,
    }));
  });
  const metadata = { "general.architecture": "qwen3moe", "qwen3moe.expert_used_count": 2 };
  return join(scratchFolder({ "m.gguf": ggufFile(metadata, tensors) }), "m.gguf");
}

test("each layer of a mixed GGUF counts its own bytes, and a format that was not run is named", async () => {
  const weights = mixedGguf();
  const bytesRead = async (options) => {
    const document = await run({ weights, ...options });
    const values = valuesOf(document.cases[0]);
    expect([values.verified_requests, document.cases[0].params.weightFormat]).toEqual([12, "q4_0+q8_0"]);
    return [
      Math.round(values.weights_gb_per_s * values.compute_mean_ms * 1e6),
      codesOf(document).includes("unmeasured-format"),
    ];
  };
  const blocks = (2 * 3 * 64 * 64) / 32;
  expect(await bytesRead({ layers: [0] })).toEqual([expect.closeTo(18 * blocks, -1), true]);
  expect(await bytesRead({ layers: [0, 2] })).toEqual([expect.closeTo(26 * blocks, -1), false]);
});

test("an answer that is a tenth too large fails, though no single value is beyond the limit for 8 bits", () => {
  const outputs = Float32Array.of(1, -1, 1, -1);
  const tensorOf = (values) => ({ dtype: "fp32", shape: [1, 4], data: new Uint8Array(values.buffer) });
  const checker = new Checker({ outputs, scaleOf: () => 1, tolerance: 0.3 });
  const batch = { input: tensorOf(outputs), expectedRows: [0] };
  expect(checker.findFault(batch, tensorOf(outputs.map((value) => 1.1 * value)))).toContain("RMS error");
  expect(checker.rmsError).toBeCloseTo(0.1, 5);
});
