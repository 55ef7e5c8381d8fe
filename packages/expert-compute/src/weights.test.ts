import { summarize } from "@llmkit/stats";
import { expect, test } from "vitest";
import { referenceForward, worstError } from "./reference.js";
import { seededWeights } from "./seeded-weights.js";

function rows(seed, matrix, firstRow, length) {
  const values = new Float32Array(length);
  seededWeights({ hiddenSize: 400, intermediateSize: 100, seed }).readRows(matrix, firstRow, values);
  return values;
}

test.each([
  ["gate", 1 / 20],
  ["down", 1 / 10],
])("%s is uniform in ±1/sqrt(in)", (matrix, bound) => {
  const { min, max, mean, stdDev } = summarize(rows(1, matrix, 0, 40_000).map((value) => value / bound));
  for (const [actual, expected] of [
    [min, -1],
    [max, 1],
    [mean, 0],
    [stdDev, 3 ** -0.5],
  ]) {
    expect(Math.abs(actual - expected)).toBeLessThan(0.01);
  }
});

test("rows are the same however they are read, and differ by seed and matrix", () => {
  expect(rows(1, "up", 3, 400)).toEqual(rows(1, "up", 0, 2000).slice(1200, 1600));
  const firsts = [
    [0, "up"],
    [1, "up"],
    [2 ** 32, "up"],
    [1, "gate"],
  ].map(([seed, matrix]) => rows(seed, matrix, 0, 400)[0]);
  expect(new Set(firsts).size).toBe(4);
  expect(() => rows(1, "up", 99, 800)).toThrow("100 rows of 400");
});

test("a seed's weights never change without a new WEIGHTS_GENERATOR", () => {
  expect([...rows(1, "down", 7, 100).slice(0, 3)]).toMatchInlineSnapshot(`
    [
      0.047172099351882935,
      0.051836445927619934,
      0.04495881870388985,
    ]
  `);
});

test("the reference gives a worked example", async () => {
  const values = { gate: [1, 2], up: [3, -1], down: [0.5, -2] };
  const weights = {
    hiddenSize: 2,
    intermediateSize: 1,
    dtype: "fp32",
    readRows: (name, _, into) => into.set(values[name]),
  };
  const { outputs } = await referenceForward(weights, Float32Array.of(1, 0.5));
  // gate = 2 and up = 2.5; silu(2) = 1.7615941559557649.
  expect(outputs[0]).toBeCloseTo(2.201992694944706, 12);
  expect(outputs[1]).toBeCloseTo(-8.807970779778824, 12);
});

test("one wrong or undefined value sets the error", () => {
  const expected = Float64Array.of(0, 1, 3);
  expect(worstError(Float32Array.of(0, 1, 4), expected, 1)).toBe(0.25);
  expect(worstError(Float32Array.of(NaN, 1, 3), expected, 1)).toBe(Infinity);
});
