import { expect, test } from "vitest";
import { fromFloat32, toFloat32 } from "./index.js";

const round = (value, dtype) => toFloat32(fromFloat32(Float32Array.of(value), dtype))[0];

test.each([
  ["bf16", 1 + 2 ** -8, 1],
  ["bf16", 1 + 3 * 2 ** -8, 1 + 2 ** -6],
  ["bf16", -(1 + 2 ** -8 + 2 ** -20), -(1 + 2 ** -7)],
  ["bf16", 3.4e38, Infinity],
  ["fp16", 1 + 2 ** -11, 1],
  ["fp16", 65519, 65504],
  ["fp16", -65520, -Infinity],
  ["fp16", 2 ** -25, 0],
  ["fp16", 1.5 * 2 ** -24, 2 ** -23],
  ["fp16", -0, -0],
  ["fp16", NaN, NaN],
  ["bf16", NaN, NaN],
])("%s rounds %d to %d", (dtype, value, rounded) => {
  expect(round(value, dtype)).toBe(rounded);
});

test.each(["bf16", "fp16"])("every %s number survives a trip through fp32", (dtype) => {
  const all = Uint16Array.from({ length: 65536 }, (_, i) => i);
  const wide = toFloat32({ dtype, shape: [65536], data: new Uint8Array(all.buffer) });
  const back = new Uint16Array(fromFloat32(wide, dtype).data.buffer);
  expect(all.filter((bits) => !Number.isNaN(wide[bits]) && back[bits] !== bits)).toHaveLength(0);
});

test("data at an odd address is read", () => {
  const data = Buffer.concat([Buffer.of(9), Buffer.from(Float32Array.of(1.5, -2).buffer)]).subarray(1);
  expect([...toFloat32({ dtype: "fp32", shape: [2], data })]).toEqual([1.5, -2]);
});

test("a shape that does not match the data is refused", () => {
  expect(() => fromFloat32(new Float32Array(5), "bf16", [2, 3])).toThrow("takes 12 bytes, not 10");
  expect(() => fromFloat32(new Float32Array(6), "fp32", [-2, -3])).toThrow("not a list of sizes");
  expect(() => fromFloat32(new Float32Array(6), "int8")).toThrow("dtype must be one of");
});
