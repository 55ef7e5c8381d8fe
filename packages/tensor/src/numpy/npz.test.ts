import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeNpz, encodeNpz, TensorError } from "../index.js";

const arrays = {
  x: { dtype: "float64", shape: [2, 2], values: [0.1, -0, Number.NaN, 1e300] },
  k: { dtype: "int64", shape: [1], values: [2 ** 53 - 1] },
  none: { dtype: "float64", shape: [0], values: [] },
  scalar: { dtype: "int64", shape: [], values: [-7] },
};
const readAll = (bytes) => Object.fromEntries([...decodeNpz(bytes)].map(([key, decode]) => [key, decode()]));

test("arrays come back as they were", () => {
  expect(readAll(encodeNpz(arrays))).toEqual(arrays);
});

test("values that do not fit their dtype or shape are refused", () => {
  for (const change of [{ values: [1.5] }, { shape: [2] }, { dtype: "int8" }]) {
    expect(() => encodeNpz({ k: { ...arrays.k, ...change } })).toThrow(TensorError);
  }
});

test("a file that is cut is refused, and a changed byte never gives other numbers", () => {
  const bytes = encodeNpz(arrays);
  for (let length = 0; length < bytes.length; length++) {
    expect(() => readAll(bytes.subarray(0, length))).toThrow(TensorError);
  }
  fc.assert(
    fc.property(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), (at, flip) => {
      try {
        const read = Object.values(readAll(bytes.map((byte, index) => (index === at ? byte ^ flip : byte))));
        expect(Object.values(arrays)).toEqual(expect.arrayContaining(read));
      } catch (error) {
        if (!(error instanceof TensorError)) throw error;
      }
    }),
  );
});
