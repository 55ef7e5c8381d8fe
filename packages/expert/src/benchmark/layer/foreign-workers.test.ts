// Against a stand-in for Expert Kit's v2 worker, written from its source.
import { createServer } from "node:http2";
import { setTimeout } from "node:timers/promises";
import { Code, ConnectError } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { ComputationServiceV2, ComputeErrorCode } from "@llmkit/proto";
import { expect, onTestFinished, test } from "vitest";
import { codesOf, run, valuesOf } from "../../../test/layer-runs.js";

const model = { hiddenSize: 20, intermediateSize: 12, numExperts: 40, numLayers: 2, topK: 2 };

/** It takes two calls at once. With `namesOne`, a refusal names only the first expert that it lacks. */
async function startWorker({
  holds = () => true,
  instanceId = 1n,
  namesOne = false,
  maxBytes = Infinity,
} = {}) {
  let calls = 0;
  async function execute(request) {
    if (request.hiddenStates.length > maxBytes) {
      throw new ConnectError("Received message larger than max", Code.ResourceExhausted);
    }
    if (request.instanceId !== instanceId)
      throw new ConnectError("unknown model instance", Code.InvalidArgument);
    const ids = [...new Int32Array(new Uint8Array(request.expertIds).buffer)];
    const lacking = ids.filter((id) => id >= 0 && !holds(request.layerId, id));
    if (lacking.length > 0) {
      const unavailableExpertIds = namesOne ? lacking.slice(0, 1) : lacking;
      const code = ComputeErrorCode.COMPUTE_ERROR_EXPERT_NOT_READY;
      return { result: { case: "error", value: { code, retryable: true, unavailableExpertIds } } };
    }
    if (calls === 2) throw new ConnectError("Concurrent RPC limit exceeded!", Code.ResourceExhausted);
    calls++;
    await setTimeout(20);
    calls--;
    return { result: { case: "partialOutput", value: request.hiddenStates } };
  }
  const routes = (router) => router.service(ComputationServiceV2, { execute });
  const server = createServer(connectNodeAdapter({ routes }));
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

const failuresOf = ({ warnings }) => warnings.find(({ code }) => code === "failed-requests").message;

test("each expert goes to the worker that a controller happened to give it to", async () => {
  const ownerOf = (layer, id) => (id * id + 7 * layer + (id >> 3)) % 3;
  const workers = await Promise.all(
    [0, 1, 2].map((worker) =>
      startWorker({ holds: (layer, id) => ownerOf(layer, id) === worker, namesOne: worker === 1 }),
    ),
  );
  const [measured, estimate] = (await run({ ...model, workers })).cases;
  expect(valuesOf(measured)).toMatchObject({ completed: 12, failed_requests: 0 });
  const { experts } = measured.tables;
  expect(experts).toHaveLength(80);
  expect(experts.filter(({ layer, expert, worker }) => worker !== ownerOf(layer, expert))).toEqual([]);
  expect(Object.keys(estimate.metrics)).toEqual(["remote_decode_tokens_per_s", "remote_decode_step_ms"]);
});

test("experts that no worker holds are named before the run", async () => {
  const workers = [await startWorker({ holds: (_, id) => id < 30 })];
  await expect(run({ ...model, workers })).rejects.toThrow("no worker holds experts 30-39 of layer 0");
});

test("a busy worker's refusals are sent again, and one for a message's size is not", async () => {
  const document = await run({ ...model, workers: [await startWorker()], numThreads: 6, numRequests: 24 });
  expect(valuesOf(document.cases[0])).toMatchObject({ completed: 24, failed_requests: 0 });
  expect(codesOf(document)).toContain("retried-requests");
  const tooLarge = await run({ ...model, workers: [await startWorker({ maxBytes: 1 })] });
  expect(failuresOf(tooLarge)).toMatch(/^12 of 12 .*larger than max/);
});

test("another instance id, and another protocol, each get a hint", async () => {
  const workers = [await startWorker({ instanceId: 5n })];
  expect(failuresOf(await run({ ...model, workers }))).toContain("--instance-id");
  expect(valuesOf((await run({ ...model, workers, instanceId: "5" })).cases[0]).failed_requests).toBe(0);
  const port = Number(workers[0].split(":")[1]);
  await expect(run({ mode: "client", host: "127.0.0.1", port, hiddenSize: 20 })).rejects.toThrow(
    "takes only v2",
  );
});
