import { dtypes, fromFloat32 } from "@llmkit/tensor";
import { expect, onTestFinished, test } from "vitest";
import { bytesPerWeight } from "../weight-encoding.js";
import { weightFormats } from "../weight-format.js";
import { loadNativeAddon } from "./native-addon.js";

const addon = loadNativeAddon();
const HIDDEN = 4;
const unknownNames = ["fp8", "int16", "FP16", "fp16 ", "fp16\0", "", "fp16".repeat(100)];

function openEngine() {
  const engine = addon.open(1, new Int32Array(0), 0);
  onTestFinished(() => addon.close(engine));
  return engine;
}

/** Sends one token, whose bytes are `data`, through a new expert. */
function forward(dtype, data) {
  const engine = openEngine();
  const expert = addon.addExpert(engine, "fp32", "portable", HIDDEN, 1);
  const output = new Uint8Array(data.length);
  return addon.forward(engine, [[dtype, HIDDEN, data, output, Int32Array.of(expert), new Float32Array(0)]]);
}

test.each(weightFormats)("the addon knows the weight format %s, and agrees on its size", (format) => {
  const engine = openEngine();
  const expert = addon.addExpert(engine, format, "portable", HIDDEN, 1);
  const rowBytes = HIDDEN * bytesPerWeight(format);
  addon.setRows(engine, expert, "gate", 0, new Uint8Array(rowBytes));
  expect(() => addon.setRows(engine, expert, "gate", 0, new Uint8Array(2 * rowBytes))).toThrow("do not fit");
});

test.each(dtypes)("the addon knows the dtype %s", async (dtype) => {
  const { data } = fromFloat32(new Float32Array(HIDDEN), dtype);
  expect(await forward(dtype, data)).toBeGreaterThan(0);
});

test.each(unknownNames)("the addon refuses %j as a weight format and as a dtype", (name) => {
  expect(() => addon.kernels(name)).toThrow("unknown weight format");
  expect(() => addon.addExpert(openEngine(), name, "portable", HIDDEN, 1)).toThrow("unknown weight format");
  expect(() => forward(name, new Uint8Array(2 * HIDDEN))).toThrow("unknown dtype");
});

test.each([2, Number.NaN, undefined])("the addon refuses %s in place of a name", (value) => {
  expect(() => addon.kernels(value)).toThrow("invalid argument");
  expect(() => forward(value, new Uint8Array(2 * HIDDEN))).toThrow("invalid argument");
});

test("the addon refuses an unknown matrix, and a kernel that lacks the format", () => {
  const engine = openEngine();
  const expert = addon.addExpert(engine, "fp32", "portable", HIDDEN, 1);
  expect(() => addon.setRows(engine, expert, "bias", 0, new Uint8Array(4 * HIDDEN))).toThrow(
    "unknown matrix",
  );
  expect(() => addon.addExpert(engine, "fp16", "avx512-bf16", HIDDEN, 1)).toThrow(
    "no avx512-bf16 kernel for fp16",
  );
});
