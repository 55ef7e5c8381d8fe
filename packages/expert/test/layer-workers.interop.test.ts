// Layers over several separate workers, some of which are other programs.

import { createServer } from "node:http2";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { ComputationServiceV2 } from "@llmkit/proto";
import { expect, onTestFinished, test } from "vitest";
import { selfSignedFiles } from "../../../test/certificate.js";
import { scratchFolder } from "../../../test/scratch.js";
import { codesOf, run, valuesOf, workerWith } from "./layer-runs.js";
import { shardedFiles, smallModel, startPair } from "./layers.js";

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
    const ids = new Int32Array(new Uint8Array(request.expertIds).buffer);
    const weights = new Float32Array(new Uint8Array(request.routingWeights).buffer);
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
