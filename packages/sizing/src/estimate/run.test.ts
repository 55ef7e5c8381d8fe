import { join } from "node:path";
import { sum } from "@llmkit/core";
import { createResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { deepseekV3, llama8b } from "../../test/models.js";
import { estimatedCase, exactMetric } from "../cases.js";
import { estimateServing } from "../index.js";

const modelWith = (config) => scratchFolder({ "config.json": JSON.stringify(config) });
const estimate = (options = {}, config = llama8b) =>
  estimateServing({
    model: modelWith(config),
    gpu: "h100",
    isl: 1000,
    osl: 500,
    concurrency: 32,
    ...options,
  });
const valuesOf = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
const figures = async (...args) => valuesOf((await estimate(...args)).cases[0]);
const widthOf = ({ tpot_low_ms, tpot_high_ms }) => tpot_high_ms / tpot_low_ms;

/** A result of bench-serving whose latencies are `factor` times the estimate's. */
async function measured(factor, { concurrency = [8, 16, 64], server, values, params } = {}) {
  const cases = (await estimate({ concurrency })).cases.map((each) => {
    const { tpot_ms, ttft_ms } = valuesOf(each);
    const completed = 10 * each.params.concurrency;
    const all = {
      completed,
      input_tokens: 1000 * completed,
      output_tokens: 500 * completed,
      tpot_mean_ms: factor * tpot_ms,
      ttft_mean_ms: factor * ttft_ms,
      mean_concurrency: each.params.concurrency,
      ...values,
    };
    const metrics = Object.fromEntries(Object.keys(all).map((name) => [name, exactMetric("x")]));
    const own = { maxConcurrency: each.params.concurrency, ...params };
    return {
      ...estimatedCase({ name: each.name, params: own, settings: {}, metrics, values: all }),
      source: "measured",
    };
  });
  const document = await createResult({ tool: "bench-serving" });
  document.environment.server = server;
  return [join(scratchFolder({ "r.json": JSON.stringify({ ...document, cases }) }), "r.json")];
}

test("each figure lies inside its interval, and the parts add up", async () => {
  const { cases, estimate: extra, warnings } = await estimate({ gpu: "b200", numGpus: 8 }, deepseekV3);
  const { tpot_ms, ttft_ms, output_tokens_per_s: rate, ...ends } = valuesOf(cases[0]);
  expect(ends.tpot_low_ms < tpot_ms && tpot_ms < ends.tpot_high_ms).toBe(true);
  expect(ends.ttft_low_ms < ttft_ms && ttft_ms < ends.ttft_high_ms).toBe(true);
  expect(ends.output_tokens_low_per_s < rate && rate < ends.output_tokens_high_per_s).toBe(true);
  expect(rate).toBeCloseTo((32 * 500 * 1000) / (ttft_ms + 499 * tpot_ms));
  const [{ tpot, ttft }] = extra.breakdowns;
  expect([sum(Object.values(tpot)), sum(Object.values(ttft))]).toEqual([
    expect.closeTo(tpot_ms),
    expect.closeTo(ttft_ms),
  ]);
  expect(sum(Object.values(extra.memory))).toBe(183_359 * 2 ** 20);
  expect([cases[0].source, warnings, extra.doubts]).toEqual(["estimated", [], []]);
});

test("no step is faster than reading the weights, and other requests' prompts slow a reply", async () => {
  const alone = await estimate({ concurrency: 1 });
  const { tpot_ms } = valuesOf(alone.cases[0]);
  const readMs = 15e9 / 3350e6;
  expect([tpot_ms > readMs, tpot_ms < 2 * readMs, alone.estimate.breakdowns[0].tpot.prefills]).toEqual([
    true,
    true,
    0,
  ]);
  const prefillsMs = async (options) => (await estimate(options)).estimate.breakdowns[0].tpot.prefills;
  expect(await prefillsMs({ osl: 250 })).toBeGreaterThan(1.8 * (await prefillsMs()));
});

test("requests that the KV pool cannot hold wait, and add nothing to the throughput", async () => {
  const { cases, warnings } = await estimate({ gpu: "rtx-4090", concurrency: [100, 200] });
  const [some, more] = cases.map(valuesOf);
  expect([some.running_requests, more.tpot_ms]).toEqual([30, some.tpot_ms]);
  expect(more.ttft_ms).toBeGreaterThan(2 * some.ttft_ms);
  expect(more.output_tokens_per_s / some.output_tokens_per_s).toBeCloseTo(1, 1);
  expect(warnings.map(({ code }) => code)).toEqual(["requests-queue", "requests-queue"]);
  // This engine admits a request only with room for its whole reply.
  expect((await figures({ gpu: "rtx-4090", engine: "trtllm" })).running_requests).toBe(25);
});

test.each(["vllm", "sglang"])(
  "with long prompts and short replies, %s is bound by its prefills",
  async (engine) => {
    const result = await estimate({ engine, isl: 8000, osl: 2, concurrency: [1, 8, 40] });
    const [alone, some, many] = result.cases.map(valuesOf);
    const promptMs = result.estimate.breakdowns[0].ttft.prefill;
    for (const { output_tokens_per_s } of [some, many]) {
      expect(output_tokens_per_s / 2 / (1000 / promptMs)).toBeCloseTo(1, 0.5);
    }
    if (engine === "vllm") expect(many.tpot_ms).toBeLessThan(1.1 * alone.ttft_ms);
  },
);

test("the interval widens where no measured run is like the question", async () => {
  const widths = [];
  for (const options of [{}, { gpu: "gb300" }, { gpu: "mi355x" }, { gpu: "rtx-5090", numGpus: 2 }]) {
    widths.push(widthOf(await figures(options)));
  }
  expect(widths).toEqual([...new Set(widths)].sort((a, b) => a - b));
  expect(widths[2]).toBeGreaterThan(1.5 * widths[0]);
});

test.each([
  [1.05, "normal", []],
  [2, "slower", ["unusual-results"]],
  [0.75, "faster", ["unusual-results"]],
])("measurements at %d times the estimate correct it, and are %s", async (factor, verdict, codes) => {
  const plain = await figures();
  const result = await estimate({ calibrate: await measured(factor) });
  const corrected = valuesOf(result.cases[0]);
  expect(corrected.tpot_ms / plain.tpot_ms).toBeCloseTo(factor);
  expect(corrected.ttft_ms / plain.ttft_ms).toBeCloseTo(factor);
  expect(plain.output_tokens_per_s / corrected.output_tokens_per_s).toBeCloseTo(factor);
  expect(widthOf(corrected)).toBeLessThan(0.8 * widthOf(plain));
  expect([result.estimate.calibration.tpot.verdict, result.warnings.map(({ code }) => code)]).toEqual([
    verdict,
    codes,
  ]);
});

test("the correction follows the nearest measurements, and is less sure far from them", async () => {
  const calibrate = [
    ...(await measured(1, { concurrency: [2] })),
    ...(await measured(1.4, { concurrency: [128] })),
  ];
  const ratioAt = async (concurrency) =>
    (await figures({ concurrency, calibrate })).tpot_ms / (await figures({ concurrency })).tpot_ms;
  expect([await ratioAt(2), await ratioAt(128)]).toEqual([expect.closeTo(1, 1), expect.closeTo(1.4, 1)]);
  const widthAt = async (isl) => widthOf(await figures({ concurrency: 2, isl, calibrate }));
  expect(await widthAt(16_000)).toBeGreaterThan(await widthAt(1000));
});

test("a load at a rate corrects TPOT alone, and the measured server's limits count", async () => {
  const paced = await measured(1.1, { params: { requestRate: 5 } });
  expect((await estimate({ calibrate: paced })).estimate.calibration.ttft).toBeUndefined();
  const limited = await measured(1, {
    concurrency: [4],
    server: { engine: "vllm", settings: { maxRunning: 8 } },
  });
  expect((await figures({ calibrate: limited })).running_requests).toBe(8);
});

test.each([
  [{ values: { failed_requests: 1 } }, "has failed or missing requests"],
  [{ values: { cached_share: 0.5 } }, "from the prefix cache"],
  [{ values: { tpot_mean_ms: undefined } }, "has no mean TPOT"],
  [{ server: { engine: "sglang" } }, "is of sglang, and the estimate is for vllm"],
  [{ server: { engine: "vllm", settings: { gpus: 2 } } }, "on 2 GPUs, and the estimate is for 1"],
])("results with %j cannot calibrate", async (changes, text) => {
  await expect(estimate({ calibrate: await measured(1, changes) })).rejects.toThrow(text);
});

test.each([
  [{ gpu: "h900" }, llama8b, "gpu", "name one of t4"],
  [{ numGpus: 3 }, llama8b, "numGpus", "cannot split the model's 32 attention heads"],
  [{ numGpus: 2, expertParallelSize: 2 }, llama8b, "expertParallelSize", "has no experts"],
  [{ gpu: "mi300x", engine: "trtllm" }, llama8b, "engine", "does not run on"],
  [{ numGpus: 8 }, deepseekV3, "numGpus", "each GPU lacks 8.8 GiB"],
  [{}, {}, "model", "missing key hidden_size"],
])("%j is refused", async (options, config, option, text) => {
  await expect(estimate(options, config)).rejects.toMatchObject({
    kind: "usage",
    option,
    message: expect.stringContaining(text),
  });
});
