import { expect, test } from "vitest";
import { planExpertBenchmark } from "./plan.js";

test("the defaults are the original's", () => {
  expect(planExpertBenchmark()).toMatchObject([
    {
      name: "batch=32",
      batchSize: 32,
      hiddenSize: 4096,
      intermediateSize: 11008,
      numThreads: 4,
      dtype: "fp32",
      requests: 105,
    },
  ]);
});

test("lists multiply, without duplicates, and the weights change least often", () => {
  const plan = planExpertBenchmark({ batchSize: [1, 8, 1], dtype: ["bf16", "fp32"] });
  expect(plan.map(({ name }) => name)).toEqual([
    "batch=1 dtype=bf16",
    "batch=8 dtype=bf16",
    "batch=1 dtype=fp32",
    "batch=8 dtype=fp32",
  ]);
});

const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);

test.each([
  [{ batchSize: 0 }, "invalid-option", "batchSize"],
  [{ batchSize: [] }, "invalid-option", "batchSize"],
  [{ batchSize: [1, 6400] }, "invalid-option", "batchSize"],
  [{ numRequests: 1.5 }, "invalid-option", "numRequests"],
  [{ seed: NaN }, "invalid-option", "seed"],
  [{ dtype: "int8" }, "invalid-option", "dtype"],
  [{ batchSize: upTo(100), numThreads: upTo(11) }, "invalid-option", "batchSize"],
  [{ mode: "client", intermediateSize: [1, 2] }, "invalid-option", "intermediateSize"],
  [
    { hiddenSize: 2 ** 20, intermediateSize: [8, 2 ** 24], batchSize: 1 },
    "insufficient-memory",
    "intermediateSize",
  ],
  [{ batchSize: 6000, numThreads: 4096, numRequests: 4096 }, "insufficient-memory", "numThreads"],
])("bad options %# are refused before anything runs", (options, code, option) => {
  expect(() => planExpertBenchmark(options)).toThrow(expect.objectContaining({ code, option }));
});
