import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../../test/scratch.js";
import { codesOf, run, valuesOf, workerWith } from "../../../test/layer-runs.js";
import { smallModel, startPair } from "../../../test/layers.js";
import { planExpertBenchmark } from "../../index.js";
import { cachedShare } from "../caches.js";
import { StepTime } from "./estimate.js";

const total = (rows) => rows.reduce((sum, { tokens }) => sum + tokens, 0);
const partsOf = (metrics) =>
  ["compute", "queue", "serialization", "transport"].reduce(
    (sum, part) => sum + metrics[`${part}_mean_ms`].runs[0],
    0,
  );
const ways = [["v0"], ["v1"], ["v1", true], ["v2"]].flatMap(([protocol, bareWorker]) =>
  [1, 3].map((numWorkers) => ({ protocol, bareWorker, numWorkers })),
);

test.each(ways)("%o gives right sums, and loads that add up", async (way) => {
  const [measured] = (await run({ ...smallModel, topK: 2, dtype: "bf16", repeat: 2, numThreads: 2, ...way }))
    .cases;
  const values = valuesOf(measured);
  expect(values).toMatchObject({ verified_requests: 24, failed_requests: 0, total_tokens: 120 });
  expect([
    total(measured.tables.experts),
    total(measured.tables.workers),
    measured.tables.workers.length,
  ]).toEqual([240, 240, way.numWorkers]);
  expect(partsOf(measured.metrics)).toBeCloseTo(measured.metrics.latency_mean_ms.runs[0], 4);
});

test("a replay's loads are the recording's, and the estimate follows from the latency", async () => {
  const routing = join(scratchFolder({ r: "0 1\n0 2\n0 1\n0 5" }), "r");
  const document = await run({
    ...smallModel,
    topK: 2,
    routing,
    batchSize: 4,
    layers: [1],
    numWorkers: 2,
    merge: false,
  });
  const [measured, estimate] = document.cases;
  expect(measured.settings.datasetFingerprint).toMatch(/^[0-9a-f]{12}$/);
  expect(measured.tables.experts.map(({ worker, tokens }) => [worker, tokens])).toEqual([
    [0, 48],
    [0, 24],
    [0, 12],
    [1, 0],
    [1, 0],
    [1, 12],
  ]);
  expect(valuesOf(measured)).toMatchObject({
    active_experts: 4,
    expert_imbalance: 3,
    worker_imbalance: 1.75,
    effective_batch: 2,
  });
  const stepMs = 3 * measured.metrics.latency_mean_ms.value;
  expect(estimate.source).toBe("estimated");
  expect(valuesOf(estimate)).toMatchObject({
    remote_decode_step_ms: expect.closeTo(stepMs, 6),
    remote_decode_tokens_per_s: expect.closeTo(4000 / stepMs, 6),
  });
});

test.each([{}, { inProcess: true }])(
  "with %j, an engine's own experts cost only their compute",
  async (options) => {
    const [measured, estimate] = (await run({ ...smallModel, topK: 2, ...options })).cases;
    const stepMs = 3 * measured.metrics.compute_mean_ms.value;
    const values = valuesOf(estimate);
    expect([values.decode_step_ms / stepMs, (values.decode_tokens_per_s * stepMs) / 5000]).toEqual([
      expect.closeTo(1, 4),
      expect.closeTo(1, 4),
    ]);
    expect("remote_decode_step_ms" in values).toBe(!options.inProcess);
  },
);

test("in-process opens no port, sends no bytes and still checks every answer", async () => {
  const { port } = (await startPair(smallModel)).server;
  for (const model of [smallModel, { hiddenSize: 20, intermediateSize: 12 }]) {
    const [measured] = (await run({ ...model, port, inProcess: true, numThreads: 3 })).cases;
    expect(valuesOf(measured)).toMatchObject({
      verified_requests: 12,
      transport_mean_ms: expect.closeTo(0, 0),
    });
    expect([measured.settings.inProcess, measured.metrics.wire_gb_per_s]).toEqual([true, undefined]);
  }
  for (const conflict of [{ mode: "client" }, { protocol: "v1" }, { numWorkers: 2 }]) {
    await expect(run({ ...smallModel, inProcess: true, ...conflict })).rejects.toMatchObject({
      option: "inProcess",
    });
  }
});

test("a plain client and a dry run learn the model too, and v0 still means one expert", async () => {
  const { port } = (await startPair(smallModel)).server;
  const [{ params, settings }] = (await run({ mode: "client", port, numRequests: 2 })).cases;
  expect([params.numExperts, settings.layers]).toEqual([6, "0-1"]);
  expect(await planExpertBenchmark({ workers: [`localhost:${port}`] })).toMatchObject([
    { hiddenSize: 20, topK: 6 },
  ]);
  const single = await run({ mode: "client", port, protocol: "v0", hiddenSize: 20 });
  expect([single.cases[0].params.numExperts, valuesOf(single.cases[0]).verified_requests]).toEqual([
    undefined,
    12,
  ]);
});

test("a step takes each layer's time from the layers that the same workers hold", () => {
  const time = new StepTime(new Map([..."aaaaabc"].map((holders, layer) => [layer, holders])));
  for (const [layer, ms] of [
    [0, 1],
    [1, 3],
    [5, 20],
  ])
    time.add(layer, {
      latencyMs: ms,
      calls: [{ worker: 0, slots: 1, timing: { computeMs: ms, passTokens: 2 } }],
    });
  expect([time.latency.stepMs(), time.compute.stepMs()]).toEqual([5 * 2 + 20 + 8, 19]);
});

test("a layer with holes is an error, unless the experts to measure are named", async () => {
  const workers = [await workerWith({ experts: [0, 1] })];
  await expect(run({ workers })).rejects.toThrow("no worker holds experts 2-5 of layer 0");
  const document = await run({ workers, experts: [0, 1], topK: 1, batchSize: 1 });
  const [{ params, tables, metrics }] = document.cases;
  const sent = tables.workers[0].requests;
  expect([metrics.verified_requests.value, params.experts]).toEqual([sent, "0-1"]);
  expect(document.warnings.map(({ message }) => message).join()).toContain(
    `${12 - sent} of 12 requests were`,
  );
  expect(partsOf(metrics)).toBeCloseTo(metrics.latency_mean_ms.value, 4);
  expect(codesOf(document)).toContain("partial-layer");
  await expect(run({ workers: [...workers, await workerWith({ seed: 2 })] })).rejects.toThrow(
    "different models",
  );
  await expect(run({ workers, numExperts: 7 })).rejects.toMatchObject({ option: "numExperts" });
});

test("a run takes enough layers to outgrow the caches, and warns when there are too few", async () => {
  // A request reads 96 MiB, and a server that has not said is taken to have 256 MiB of caches.
  const [{ layers }] = await planExpertBenchmark({
    mode: "client",
    hiddenSize: 1024,
    intermediateSize: 1024,
    numExperts: 64,
    numLayers: 40,
  });
  expect(layers).toEqual([0, 1, 2, 3, 4, 5]);
  const { server } = await startPair(smallModel);
  expect(codesOf(await run(smallModel)).includes("cache-resident")).toBe(
    server.info.cacheBytes !== undefined,
  );
  // Room for four experts.
  const share = (reads) => cachedShare(reads, 10, 20);
  expect([share([1, 2, 3, 4]), share([1, 2, 3, 4, 5]), share([0, 1, 0, 2, 0, 3, 0, 4, 0, 5])]).toEqual([
    1, 0, 0.5,
  ]);
});
