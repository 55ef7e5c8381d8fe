import { expect, test } from "vitest";
import { planExpertBenchmark } from "./plan.js";

test("the defaults are the original's", async () => {
  expect(await planExpertBenchmark()).toMatchObject([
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

test("lists multiply, without duplicates, and the weights change least often", async () => {
  const plan = await planExpertBenchmark({ batchSize: [1, 8, 1], dtype: ["bf16", "fp32"] });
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
  [{ workers: ["node1"] }, "invalid-option", "workers"],
  [{ workers: ["a:1", "a:1"] }, "invalid-option", "workers"],
  [{ workers: ["a:1"], mode: "both" }, "invalid-option", "workers"],
  [{ numExperts: 2, numWorkers: 3 }, "invalid-option", "numWorkers"],
  [{ routing: "skewd" }, "invalid-option", "routing"],
  [{ routing: "uniform", skew: 2 }, "invalid-option", "skew"],
  [{ protocol: "v2", instanceId: "abc" }, "invalid-option", "instanceId"],
  [{ protocol: "v1", numExperts: 8, intermediateSize: 8, batchSize: 1000 }, "invalid-option", "batchSize"],
  [{ dtype: "int8" }, "invalid-option", "dtype"],
  [{ batchSize: upTo(100), numThreads: upTo(11) }, "invalid-option", "batchSize"],
  [{ mode: "client", intermediateSize: [1, 2] }, "invalid-option", "intermediateSize"],
  [
    { hiddenSize: 2 ** 20, intermediateSize: [8, 2 ** 24], batchSize: 1 },
    "insufficient-memory",
    "intermediateSize",
  ],
  [{ batchSize: 6000, numThreads: 4096, numRequests: 4096 }, "insufficient-memory", "numThreads"],
])("bad options %# are refused before anything runs", async (options, code, option) => {
  await expect(planExpertBenchmark(options)).rejects.toMatchObject({ code, option });
});
