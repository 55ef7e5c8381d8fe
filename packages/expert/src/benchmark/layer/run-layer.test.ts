import { createServer } from "node:http2";
import { join } from "node:path";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { ComputationServiceV2 } from "@llmkit/proto";
import { parseResult } from "@llmkit/results";
import { expect, onTestFinished, test } from "vitest";
import { selfSignedFiles } from "../../../../../test/certificate.js";
import { scratchFolder } from "../../../../../test/scratch.js";
import { shardedFiles, smallModel, startPair } from "../../../test/layers.js";
import { planExpertBenchmark, runExpertBenchmark } from "../../index.js";
import { cachedShare } from "../caches.js";
import { StepTime } from "./estimate.js";

const run = async (options) =>
  parseResult(await runExpertBenchmark({ port: 0, batchSize: 5, numRequests: 12, ...options }));
const valuesOf = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const total = (rows) => rows.reduce((sum, { tokens }) => sum + tokens, 0);
const partsOf = (metrics) =>
  ["compute", "queue", "serialization", "transport"].reduce(
    (sum, part) => sum + metrics[`${part}_mean_ms`].runs[0],
    0,
  );
const workerWith = async (options) =>
  `localhost:${(await startPair({ ...smallModel, ...options })).server.port}`;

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
  expect([estimate.source, valuesOf(estimate)]).toEqual([
    "estimated",
    { decode_step_ms: stepMs, decode_tokens_per_s: 4000 / stepMs },
  ]);
});

test("a client learns the model from its workers, whichever layers and experts each holds", async () => {
  const holdings = [
    { layers: [0, 1], experts: [0, 1, 2, 3] },
    { layers: [0, 1], experts: [2, 3, 4, 5] },
    { layers: [2] },
  ];
  const workers = await Promise.all(holdings.map((holding) => workerWith({ seed: 4, ...holding })));
  const { cases, environment } = await run({ workers });
  expect(valuesOf(cases[0]).verified_requests).toBe(12);
  expect(cases[0].tables.workers.map(({ tokens }) => tokens)).toEqual([120, 120, 120]);
  expect([cases[0].params.numExperts, cases[1].params.moeLayers, environment.workers.length]).toEqual([
    6, 3, 3,
  ]);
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
    time.add(layer, ms);
  expect(time.total(8)).toBe(5 * 2 + 20 + 8);
});

test("a refusal names its worker, and leaves no estimate", async () => {
  const weights = scratchFolder(shardedFiles());
  const { client } = await startPair({ weights });
  let calls = 0;
  const [good, flaky] = await Promise.all(
    [() => {}, () => ++calls === 4 && Promise.reject(new Error("full"))].map((tamper) =>
      foreignWorker(client, tamper),
    ),
  );
  const document = await run({ weights, workers: [good, flaky], warmup: 1, batchSize: 30 });
  expect([document.cases.length, valuesOf(document.cases[0]).completed]).toEqual([1, 11]);
  expect(document.warnings[0].message).toContain(`failed: ${flaky}: INTERNAL`);
  expect(codesOf(document)).toContain("cache-resident");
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

test("a checkpoint's answers are verified only by a client that has it", async () => {
  const weights = scratchFolder(shardedFiles());
  const workers = [`localhost:${(await startPair({ weights })).server.port}`];
  expect(valuesOf((await run({ workers, weights })).cases[0]).verified_requests).toBe(12);
  expect((await run({ workers })).warnings[0].message).toContain("not given the server's checkpoint");
  expect((await run({ weights, verify: false })).warnings[0].message).toContain("turned off");
});

/** Another program's worker, which passes v2 on to one of ours. */
async function foreignWorker(client, tamper) {
  const execute = async (request) => {
    const [ids, weights] = [
      new Int32Array(new Uint8Array(request.expertIds).buffer),
      new Float32Array(new Uint8Array(request.routingWeights).buffer),
    ];
    await tamper(weights);
    const input = { dtype: "fp32", shape: [request.tokenCount, 20], data: request.hiddenStates };
    const { output } = await client.execute(
      input,
      { topK: request.topK, ids, weights },
      { layer: request.layerId },
    );
    return { result: { case: "partialOutput", value: output.data } };
  };
  const server = createServer(
    connectNodeAdapter({ routes: (router) => router.service(ComputationServiceV2, { execute }) }),
  );
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

test("among other programs' workers, a slow one is named and a wrong one is caught", async () => {
  const weights = scratchFolder(shardedFiles());
  const { client } = await startPair({ weights });
  const [good, slow, wrong] = await Promise.all(
    [() => {}, () => new Promise((go) => setTimeout(go, 200)), (own) => own.fill(0.5)].map((tamper) =>
      foreignWorker(client, tamper),
    ),
  );
  const [measured] = (await run({ weights, workers: [good, slow], numRequests: 4, warmup: 1, batchSize: 30 }))
    .cases;
  expect(measured.tables.workers.map(({ slowest }) => slowest)).toEqual([false, true]);
  expect(valuesOf(measured)).toMatchObject({
    verified_requests: 4,
    slowest_worker_ms: measured.tables.workers[1].latencyMeanMs,
  });
  const spoilt = await run({ weights, workers: [good, wrong], batchSize: 30 });
  expect([spoilt.cases.length, valuesOf(spoilt.cases[0]).failed_requests]).toEqual([1, 12]);
});

test("both sides can run behind TLS and a token, which the result does not hold", async () => {
  const document = await run({ ...smallModel, ...selfSignedFiles(), apiKey: "s3cret", instanceId: "7" });
  expect([valuesOf(document.cases[0]).verified_requests, document.cases[0].settings.tls]).toEqual([12, true]);
  expect(JSON.stringify(document)).not.toContain("s3cret");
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
