import { Code, ConnectError } from "@connectrpc/connect";
import { referenceForward } from "@llmkit/expert-compute";
import { parseResult } from "@llmkit/results";
import { fromFloat32, toFloat32 } from "@llmkit/tensor";
import { describe, expect, onTestFinished, test } from "vitest";
import { against, shape, small, valuesOf } from "../../test/expert-runs.js";
import { fakeServer } from "../../test/fake-server.js";
import { runExpertBenchmark, seededWeights, startExpertServer } from "../index.js";
import { formatInfo, INFO_HEADER } from "../rpc/metadata.js";

const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
test("a run's figures agree with each other, and leave out the warm-up", async () => {
  const [result] = parseResult(await runExpertBenchmark(small)).cases;
  const values = valuesOf(result);
  expect(values).toMatchObject({
    completed: 20,
    verified_requests: 20,
    failed_requests: 0,
    total_tokens: 80,
  });
  expect(values).toMatchObject({ server_requests: 20, server_tokens: 80, wrong_answers: 0 });
  expect(values.tokens_per_s).toBeCloseTo(80 / result.repeats[0].durationS);
  const parts = ["compute", "queue", "serialization", "transport"].map((part) => values[`${part}_mean_ms`]);
  expect(parts.reduce((sum, ms) => sum + ms)).toBeCloseTo(values.latency_mean_ms, 4);
  expect(result).toMatchObject({
    complete: true,
    params: shape,
    settings: { backend: "native", verified: true },
  });
});

test("a sweep saves after each case and repeats each", async () => {
  const saved = [];
  const onCase = (document) => saved.push(document.cases.length);
  const { cases } = await runExpertBenchmark({
    ...small,
    batchSize: [1, 3],
    dtype: ["fp16", "bf16"],
    repeat: 2,
    merge: false,
    onCase,
  });
  expect(saved).toEqual([1, 2, 3, 4]);
  for (const { metrics, params } of cases) {
    expect([metrics.verified_requests.runs, metrics.server_requests.runs]).toEqual([
      [20, 20],
      [20, 20],
    ]);
    expect(metrics.effective_batch.value).toBe(params.batchSize);
  }
});

test("exactly numThreads requests are in flight", async () => {
  let held = [];
  const sizes = [];
  const { port } = await fakeServer(async (input, count) => {
    if (count <= 5) return input;
    const released = new Promise((release) => held.push(release));
    if (held.length === 5) {
      // A sixth request would arrive in this pause.
      await new Promise((resume) => setTimeout(resume, 20));
      sizes.push(held.length);
      for (const release of held) release(input);
      held = [];
    }
    return released;
  });
  await against(port, { numThreads: 5 });
  expect(sizes).toEqual([5, 5, 5, 5]);
});

test("a client verifies another llmkit server whatever its seed, size and dtype", async () => {
  const server = await startExpertServer({ ...shape, intermediateSize: 50, dtype: "bf16", seed: 9, port: 0 });
  onTestFinished(server.close);
  const document = await against(server.port);
  expect(valuesOf(document.cases[0]).verified_requests).toBe(20);
  expect(document.cases[0].params).toMatchObject({
    intermediateSize: 50,
    dtype: "fp32",
    weightsDtype: "bf16",
  });
  expect(codesOf(document)).toContain("server-differs");
});

describe("wrong answers fail their requests and add no tokens", async () => {
  const real = await startExpertServer({ ...shape, port: 0 });
  await real.close();
  let previous;

  test.each([
    ["one value off by 1%", (values) => values.with(77, values[77] * 1.01 + 1e-3), "relative error"],
    ["zeros", (values) => values.fill(0), "relative error"],
    ["a NaN", (values) => values.with(0, NaN), "holds NaN"],
    ["the last request's answer", () => previous, "relative error"],
    ["too few tokens", (values) => values.slice(32), "the reply is fp32 [3, 32]"],
  ])("%s", async (_, spoil, cause) => {
    const { port } = await fakeServer(async (input, count, context) => {
      context.responseHeader.set(INFO_HEADER, formatInfo(real.info));
      const right = Float32Array.from(
        (await referenceForward(seededWeights(shape), toFloat32(input))).outputs,
      );
      const values = count === 18 || count === 22 ? spoil(right.slice()) : right;
      previous = right;
      return fromFloat32(values, "fp32", [values.length / 32, 32]);
    });
    const document = await against(port, { numThreads: 1 });
    expect(valuesOf(document.cases[0])).toMatchObject({
      completed: 18,
      failed_requests: 2,
      wrong_answers: 2,
      total_tokens: 72,
    });
    expect(document.warnings[0].message).toContain(cause);
  });
});

test("when every request fails, there are counts and causes but no speeds", async () => {
  const { port } = await fakeServer(() => Promise.reject(new ConnectError("no such expert", Code.NotFound)));
  const document = await against(port);
  expect(valuesOf(document.cases[0])).toEqual({
    completed: 0,
    failed_requests: 20,
    peak_concurrency: 4,
    total_tokens: 0,
    verified_requests: 0,
  });
  expect(document.warnings[0].message).toBe("20 of 20 requests failed: NOT_FOUND: no such expert (20)");
});

test("an absent server is an error", async () => {
  const { port, kill } = await fakeServer((input) => input);
  kill();
  await expect(against(port)).rejects.toMatchObject({
    code: "server-unreachable",
    message: `cannot reach a server at localhost:${port}: connection refused`,
  });
});

test("a server that dies mid-run leaves what was measured", async () => {
  const server = await fakeServer((input, count) => (count === 36 ? new Promise(server.kill) : input));
  const document = parseResult(await against(server.port, { batchSize: [1, 2, 3], numThreads: 1 }));
  expect(document.error).toMatchObject({
    code: "server-lost",
    message: expect.stringContaining("after 5 of 20"),
  });
  expect(document.cases.map((each) => [each.complete, each.metrics.completed.value])).toEqual([
    [true, 20],
    [false, 5],
  ]);
});

test("an abort keeps what was measured, and fails no request", async () => {
  const stop = new AbortController();
  const onProgress = ({ done }) => done === 7 && stop.abort();
  const document = await runExpertBenchmark({ ...small, numRequests: 1000, signal: stop.signal, onProgress });
  expect([document.error.code, document.cases[0].complete]).toEqual(["interrupted", false]);
  expect(valuesOf(document.cases[0]).failed_requests).toBe(0);
  expect(valuesOf(document.cases[0]).completed).toBeGreaterThanOrEqual(7);
  await expect(runExpertBenchmark({ ...small, signal: stop.signal })).rejects.toBe(stop.signal.reason);
});
