import { bytesPerElement, dtypes, fromFloat32 } from "@llmkit/tensor";
import { expect, onTestFinished, test } from "vitest";
import { layoutOf } from "../quantized/formats.js";
import { allocateRows } from "../quantized/layout.js";
import { loadNativeAddon } from "./native-addon.js";

const addon = loadNativeAddon();
const HIDDEN = 4;
const unknownNames = ["fp8", "int16", "FP16", "fp16 ", "fp16\0", "", "fp16".repeat(100)];

function openEngine() {
  const engine = addon.open(1, new Int32Array(0), 0);
  onTestFinished(() => addon.close(engine));
  return engine;
}

function addExpert(engine, matrix, hiddenSize = HIDDEN, intermediateSize = 1) {
  const each = { kernel: "portable", ...matrix };
  const sizes = { hiddenSize, intermediateSize };
  return addon.addExpert(engine, {
    ...sizes,
    activation: { kind: "silu" },
    gate: each,
    up: each,
    down: each,
  });
}

/** Sends one token, whose bytes are `data`, through a new expert. */
function forward(dtype, data) {
  const engine = openEngine();
  const expert = addExpert(engine, { weightType: "fp32" });
  const output = new Uint8Array(data.length);
  return addon.forward(engine, [[dtype, HIDDEN, data, output, Int32Array.of(expert), new Float32Array(0)]]);
}

test.each(dtypes)("the addon knows %s weights, and agrees on their size", (weightType) => {
  const engine = openEngine();
  const expert = addExpert(engine, { weightType });
  const setRows = (rows) =>
    addon.setRows(engine, expert, "gate", 0, {
      weights: new Uint8Array(rows * HIDDEN * bytesPerElement(weightType)),
    });
  setRows(1);
  expect(() => setRows(2)).toThrow("do not fit");
});

test("the addon refuses scales, a bias or an order of inputs that do not match the rows", () => {
  const engine = openEngine();
  const layout = layoutOf("q4_k");
  const matrix = { ...layout, weightType: layout.codeType, factor: 1 };
  const expert = addExpert(engine, matrix, 256, 256);
  const { codes: weights, ...scales } = allocateRows(layout, 2, 256);
  addon.setRows(engine, expert, "up", 0, { weights, ...scales });
  for (const [name, values] of Object.entries(scales)) {
    const short = { weights, ...scales, [name]: values.subarray(1) };
    expect(() => addon.setRows(engine, expert, "up", 0, short)).toThrow("do not match");
  }
  const adding = (changes) => () => addExpert(engine, { ...matrix, ...changes }, 256, 256);
  expect(adding({ bias: new Float32Array(255) })).toThrow("does not match");
  expect(adding({ inputOrder: new Int32Array(256).fill(256) })).toThrow("does not exist");
  expect(adding({ groupSize: 24 })).toThrow("multiples of 16");
});

test.each(dtypes)("the addon knows the dtype %s", async (dtype) => {
  const { data } = fromFloat32(new Float32Array(HIDDEN), dtype);
  expect(await forward(dtype, data)).toBeGreaterThan(0);
});

test.each(unknownNames)("the addon refuses %j as a weight format and as a dtype", (name) => {
  const matrix = { ...layoutOf("q4_0"), factor: 1, weightType: name };
  expect(() => addon.kernels(matrix, 32)).toThrow("unknown weight type");
  expect(() => addExpert(openEngine(), matrix, 32, 32)).toThrow("unknown weight type");
  expect(() => forward(name, new Uint8Array(2 * HIDDEN))).toThrow("unknown dtype");
});

test.each([2, Number.NaN, undefined])("the addon refuses %s in place of a name", (value) => {
  expect(() => addon.kernels({ weightType: value }, HIDDEN)).toThrow("invalid argument");
  expect(() => forward(value, new Uint8Array(2 * HIDDEN))).toThrow("invalid argument");
});

test("the addon refuses an unknown matrix, and a kernel that lacks the format", () => {
  const engine = openEngine();
  const expert = addExpert(engine, { weightType: "fp32" });
  expect(() => addon.setRows(engine, expert, "bias", 0, { weights: new Uint8Array(4 * HIDDEN) })).toThrow(
    "unknown matrix",
  );
  expect(() => addExpert(engine, { weightType: "fp16", kernel: "avx512-bf16" })).toThrow(
    "no avx512-bf16 kernel for fp16",
  );
});
