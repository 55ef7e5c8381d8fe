import fc from "fast-check";
import { expect, test } from "vitest";
import { toFloat32 } from "./tensor.js";
import { materialize } from "./view.js";

const storage = new Uint8Array(Float32Array.from({ length: 4000 }, (_, i) => i).buffer);
const view = (shape, strides, offset = 0) => ({ dtype: "fp32", shape, strides, offset });

test("any view gives the elements that its strides point at", () => {
  const axis = fc.record({
    size: fc.constantFrom(0, 1, 2, 3, 20),
    stride: fc.constantFrom(0, 1, 2, 3, 20, 60),
  });
  fc.assert(
    fc.property(fc.array(axis, { maxLength: 3 }), fc.nat(50), (axes, offset) => {
      const expected = axes.reduce(
        (starts, { size, stride }) =>
          starts.flatMap((s) => Array.from({ length: size }, (_, i) => s + i * stride)),
        [offset],
      );
      const asked = view(
        axes.map((a) => a.size),
        axes.map((a) => a.stride),
        offset,
      );
      expect([...toFloat32(materialize(asked, storage, Infinity))]).toEqual(expected);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a contiguous view is not copied", () => {
  expect(materialize(view([2, 1, 3], [3, 99, 1], 4), storage, Infinity).data.buffer).toBe(storage.buffer);
});

test("a view past the storage's end is refused", () => {
  expect(() => materialize(view([2], [1], 3999), storage, Infinity)).toThrow("reaches element 4000");
});

test("a broadcast past the limit is refused before it is expanded", () => {
  expect(() => materialize(view([2 ** 40, 4], [0, 1]), storage, 1e6)).toThrow(
    expect.objectContaining({ code: "too-large" }),
  );
});
