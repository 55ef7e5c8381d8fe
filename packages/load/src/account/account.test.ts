import { createServer, request } from "node:http";
import { findEngine, readMetricsPage } from "@llmkit/engines";
import { expect, onTestFinished, test } from "vitest";
import { recordedVllm } from "../../../../test/recorded.js";
import { run, simulator, steadyPace } from "../../test/harness.js";
import { openClient } from "../index.js";
import { accountOf } from "./account.js";
import { energyOf } from "./energy.js";
import { valuesOf } from "./sampler.js";

const batching = { timing: "batching", decodeBaseMs: 10 };
const messageOf = ({ document }, code) => document.warnings.find((warning) => warning.code === code)?.message;

/** A proxy that holds each generation request for `delayMs`, and may have /metrics answered by another server. */
async function proxy(url, { delayMs = 0, metricsUrl = url }) {
  const server = createServer((incoming, outgoing) => {
    const { method, headers, url: path } = incoming;
    const forward = () => {
      const forwarded = request(
        (path === "/metrics" ? metricsUrl : url) + path,
        { method, headers },
        (reply) => {
          reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
        },
      );
      incoming.pipe(forwarded);
    };
    setTimeout(forward, path.includes("completions") ? delayMs : 0);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("a server that keeps up agrees with the client, and has no limit", async () => {
  const ran = await run((await simulator(steadyPace)).url, { warmupRequests: 3, repeat: 2 });
  expect(ran.values).toMatchObject({
    server_requests: 20,
    server_input_tokens: 800,
    server_output_tokens: 240,
  });
  expect(ran.codes.filter((code) => code.startsWith("server-"))).toEqual([]);
  expect(ran.document.cases[0].limit).toBeUndefined();
});

test.each([
  ["a stated running limit", { maxRunning: 2 }, "running", "the server's limit; --max-running changes it"],
  ["one that is not stated", { maxRunning: 2, faults: [{ kind: "empty-server-info" }] }, "running", "limit"],
  ["a full pool", { kvTokens: 144 }, "kv", "all that the KV pool holds; --kv-tokens changes it"],
])("%s is named", async (_, options, kind, ending) => {
  const ran = await run((await simulator({ ...batching, ...options })).url, {
    maxConcurrency: 6,
    numPrompts: 12,
  });
  const { limit } = ran.document.cases[0];
  expect(limit).toMatchObject({ kind, running: 2, message: expect.stringContaining(ending) });
  expect(limit.message).toMatch(/^requests queued: 2 ran at once, /);
  expect(ran.codes).toContain("server-queued");
});

test("requests that wait for earlier prompts are not taken for a running limit", async () => {
  const server = await simulator({ ...batching, prefillMsPerToken: 1 });
  const { document } = await run(server.url, { maxConcurrency: 8, numPrompts: 8 });
  expect(document.cases[0].limit.kind).toBe("prefill");
});

test("without metrics the replies show a limit, and a long TTFT alone shows none", async () => {
  const load = { maxConcurrency: 6, numPrompts: 12, sample: false };
  const limited = await simulator({ ...batching, maxRunning: 2, faults: [{ kind: "empty-server-info" }] });
  expect((await run(limited.url, load)).document.cases[0].limit).toMatchObject({
    kind: "running",
    running: 2,
  });
  const slow = await simulator({ ttftMs: 300, tpotMs: 10 });
  expect(
    (await run(slow.url, { ...load, requestRate: 20, arrival: "constant" })).document.cases[0].limit,
  ).toBeUndefined();
});

test("someone else's requests make the case doubtful", async () => {
  const server = await simulator(steadyPace);
  const other = await openClient({ baseUrl: server.url });
  let sending: Promise<unknown> | undefined;
  const onProgress = ({ phase }) => {
    if (phase === "measuring") sending ??= other.send({ prompt: "a ".repeat(100), maxTokens: 2 });
  };
  const ran = await run(server.url, { onProgress });
  await sending;
  expect(ran.document.warnings).toContainEqual(
    expect.objectContaining({ code: "server-shared", severity: "inconclusive" }),
  );
  expect(messageOf(ran, "server-shared")).toContain("500 input tokens against this run's 400");
});

test("a proxy's delay is told from the server's own", async () => {
  const url = await proxy((await simulator(steadyPace)).url, { delayMs: 200 });
  const ran = await run(url, { numPrompts: 4 });
  // A busy machine can keep the client from keeping up, and the gap is then the client's own.
  expect(ran.codes).toContain(ran.codes.includes("client-bound") ? "client-bound" : "proxy-delay");
  expect(ran.values.ttft_mean_ms).toBeGreaterThan(ran.values.server_ttft_mean_ms + 190);
});

test("the metrics of another replica give no figure", async () => {
  const serving = await simulator();
  const idle = await simulator();
  const ran = await run(await proxy(serving.url, { metricsUrl: idle.url }));
  expect(ran.codes).toContain("server-partial");
  expect(Object.keys(ran.values).filter((name) => name.startsWith("server_"))).toEqual([]);
});

test("a recorded run of the real vLLM gives its cache hits, its queue and its acceptance", () => {
  const snapshot = (name) => {
    const text = recordedVllm(`${name}.txt`);
    return { server: findEngine("vllm").metrics.read(readMetricsPage(text)) };
  };
  const sampled = { before: snapshot("metrics-before"), during: [], after: snapshot("metrics-after") };
  const client = { requests: 8, inputTokens: 2400, outputTokens: 512, durationS: 1, isWhole: true };
  const { coverage, values } = accountOf(sampled, client);
  expect(coverage).toBe("ours");
  // Each prompt of 300 tokens had been sent before, and has two whole blocks of 128.
  expect(values).toMatchObject({ server_requests: 8, server_cached_share: 256 / 300, server_preemptions: 0 });
  expect(values.server_queue_mean_ms).toBeGreaterThan(values.server_ttft_mean_ms / 2);
  expect(values.server_accept_length).toBeGreaterThanOrEqual(1);
});

test("SGLang's ranks and priorities are not counted twice", () => {
  const text = `
sglang:num_running_reqs{dp_rank="0",priority="",tp_rank="0"} 5
sglang:num_running_reqs{dp_rank="0",priority="",tp_rank="1"} 5
sglang:num_running_reqs{dp_rank="0",priority="7",tp_rank="0"} 5
sglang:num_running_reqs{dp_rank="1",priority="",tp_rank="2"} 3
sglang:page_size{dp_rank="0",tp_rank="0"} 16
sglang:page_size{dp_rank="1",tp_rank="2"} 16
${Array.from({ length: 200 }, (_, index) => `sglang:other_${index} 1`).join("\n")}
sglang:generation_tokens_total{priority="7"} 110
sglang:num_requests_total{priority="7"} 10
sglang:spec_verify_calls_total 40`;
  const { metrics } = findEngine("sglang");
  const page = readMetricsPage(text, metrics);
  expect(valuesOf(page, metrics)).toMatchObject({
    "sglang:num_running_reqs": 8,
    "sglang:page_size": 16,
    "sglang:generation_tokens_total": 110,
  });
  expect(metrics.read(page).counters).toMatchObject({ verifySteps: 40, acceptedDraftTokens: 60 });
});

test("the energy is that of the busy GPUs, and only if they can be the server's", () => {
  const gpu = (index, utilization_percent, power_w) => ({ index, values: { utilization_percent, power_w } });
  const during = [300, 400, 500].map((watts) => ({ gpus: [gpu(0, 95, watts), gpu(1, 0, 60)] }));
  expect(energyOf(during, 2000, undefined)).toEqual({ joules_per_million_tokens: 200_000, busy_gpus: 1 });
  expect(energyOf(during, 2000, 2)).toEqual({});
  expect(energyOf(during.slice(1), 2000, 1)).toEqual({});
  expect(
    energyOf(
      during.map(() => ({ gpus: [gpu(0, 95, undefined)] })),
      2000,
      1,
    ),
  ).toEqual({});
});
