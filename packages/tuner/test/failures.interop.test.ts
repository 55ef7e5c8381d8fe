import { existsSync, readFileSync } from "node:fs";
import { GIB } from "@llmkit/core";
import { expect, test } from "vitest";
import { fakeSmi, rig } from "./harness.js";

const dying = (...lines) => ({ lines, ending: "exit" });
const roomy = { gpuBytes: 99 * GIB };

test.each([
  [
    "x: error: unrecognized arguments: --kt-weight-path w --kt-num-gpu-experts 7",
    "bad-flag",
    "is not the fork",
  ],
  ["x: error: unrecognized arguments: --kt-gpu-prefill-token-threshold 4096", "bad-flag", "is not the fork"],
  ["launch_server.py: error: argument --dtype: invalid choice", "bad-flag", "change the server's arguments"],
  ["/usr/bin/python3: No module named sglang", "engine-missing", "pip install sglang-kt"],
  ["RuntimeError: std::bad_alloc", "host-oom", "the count is not to blame"],
  [
    "ValueError: Free memory on device cuda:0 (3/24 GiB) on startup is less than the engine's budget",
    "gpu-busy",
    "end them",
  ],
])("%j stops the search at once, with its line", async (line, code, advice) => {
  const { error, lines, trials, answer } = await rig(undefined, { always: dying("fine", line) }).tune();
  expect([error.code, lines, trials.length, answer]).toEqual([code, [line], 1, undefined]);
  expect(error.message).toContain(advice);
});

test("a crash or a timeout is tried once more, and moves no bound", async () => {
  const { tune, script } = rig(undefined, {
    launches: { 1: dying("Segmentation fault"), 2: { ending: "hang" } },
  });
  const stopped = await tune({ startTimeoutMs: 1000 });
  expect([stopped.outcomes, stopped.error.option]).toEqual([["7 crashed", "7 timeout"], "startTimeoutMs"]);
  script({ launches: { 3: dying("a bloom of mushrooms, to avoid out of memory") } });
  const { outcomes, answer } = await tune({ marginBytes: 0 });
  expect([outcomes.slice(2, 4), answer.max.value]).toEqual([["7 crashed", "7 passed"], 9]);
});

test.each([
  [{ status: 400, body: "too long" }, ["7 probe-refused"]],
  [{ status: 500, body: "oops" }, ["7 request-failed", "7 request-failed"]],
  [{ status: 0 }, ["7 timeout", "7 timeout"]],
  [{ status: 200, body: "{}" }, ["7 request-failed", "7 request-failed"]],
])("a server that answers %j does not pass", async (route, expected) => {
  const { tune } = rig(undefined, { always: { routes: { "/v1/completions": route } } });
  expect((await tune({ probeTimeoutMs: 500 })).outcomes).toEqual(expected);
});

test("a server that lives on after a failed allocation lacked memory", async () => {
  const route = {
    status: 500,
    body: "Compute error",
    lines: ["graph_reserve: failed to allocate compute buffers"],
  };
  const { tune } = rig(undefined, { world: roomy, values: { 16: { routes: { "/v1/completions": route } } } });
  const { outcomes, answer } = await tune({ gpuMemoryBytes: 99 * GIB, marginBytes: 0 });
  expect([outcomes[0], answer.max.value]).toEqual(["16 gpu-oom", 15]);
});

test("a failure at 0 leaves 1 as the answer", async () => {
  const { tune } = rig(undefined, {
    world: { gpuBytes: 6 * GIB },
    values: { 0: dying("ZeroDivisionError: x") },
  });
  const { answer, codes, error } = await tune({ gpuMemoryBytes: 6 * GIB });
  expect([answer.max.value, answer.recommended.value, codes, error]).toEqual([
    1,
    1,
    ["margin-unmet"],
    undefined,
  ]);
});

test.each([
  ["Using kt_num_gpu_experts=0 per layer", "count-ignored"],
  ["    cpu_data = cpu_data.pin_memory()\nRuntimeError: CUDA error: out of memory", "host-oom"],
])("%j stops the search as %s", async (line, outcome) => {
  expect((await rig(undefined, { always: { lines: [line], ending: "hang" } }).tune()).outcomes).toEqual([
    `7 ${outcome}`,
  ]);
});

test("a server that gives up its GPU prefill path lacked memory", async () => {
  const lines = ["KT MXFP4 layerwise prefill disabled; using hybrid CPU/GPU MoE: slot 0 allocation failed"];
  const { tune } = rig(undefined, { values: { 9: { routes: { "/tokenize": { status: 404, lines } } } } });
  expect((await tune({ marginBytes: 0 })).answer.max.value).toBe(8);
});

test("a timeout at 0 does not say that nothing fits", async () => {
  const { tune } = rig(undefined, { values: { 1: dying("CUDA out of memory."), 0: { ending: "hang" } } });
  const { error } = await tune({ gpuMemoryBytes: 4 * GIB, startTimeoutMs: 1500 });
  expect([error.code, error.option]).toEqual(["timeout", "startTimeoutMs"]);
});

test("what failed beside another process is tried again once that has gone", async () => {
  const { tune, script } = rig(undefined, { world: { contextBytes: 2.3 * GIB } });
  fakeSmi({ usedMib: 1843 });
  expect((await tune({ marginBytes: 0 })).answer.max.value).toBe(6);
  script({});
  fakeSmi();
  expect((await tune({ marginBytes: 0 })).answer.max.value).toBe(9);
});

test("others on the GPU stop the search, by nvidia-smi or by the log, and prove nothing", async () => {
  const { tune, script } = rig(undefined, { launches: { 2: { world: { contextBytes: 2.5 * GIB } } } });
  expect((await tune()).error).toMatchObject({
    code: "gpu-busy",
    message: expect.stringContaining("2 GiB less free"),
  });
  expect((await tune({ marginBytes: 0 })).answer.max.value).toBe(9);

  script({ world: { contextBytes: 7 * GIB } });
  expect(await tune({ fresh: true })).toMatchObject({ error: { code: "gpu-busy" }, outcomes: ["7 gpu-oom"] });
  fakeSmi({ usedMib: 5000 });
  expect(await tune()).toMatchObject({ error: { code: "gpu-busy", option: "allowUsedBytes" }, outcomes: [] });
});

/** Lines of our own making, in the engines' formats, so that the tests below run in any clone. */
const madeUp = [
  { class: "gpu-oom", line: "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB." },
  { class: "gpu-oom-unless-retried", line: "alloc: 12 MiB on device 0: cudaMalloc failed: out of memory" },
  { class: "kv-pool-shrunk", line: "max_total_tokens=12079 is larger than the profiled value 500." },
  { class: "kv-pool-exhausted", line: "RuntimeError: Prefill out of memory. Try a smaller batch." },
  { class: "gpu-busy", line: "RuntimeError: The memory capacity is unbalanced." },
  { class: "host-oom", line: "OSError: [Errno 12] Cannot allocate memory" },
  { class: "crash-cause-unknown", line: "Scheduler hit an exception: Traceback (most recent call last):" },
  { class: "harmless", line: "lower the batch size if you run out of memory" },
  { class: "fit-skipped", line: "failed to fit params to free device memory: a flag is set" },
  { class: "progress", line: "Loading safetensors checkpoint shards: 1/2" },
  { class: "listening-not-ready", line: "INFO: Application startup complete." },
  { class: "ready", line: "The server is fired up and ready to roll!" },
];
const labelled = new URL("../../../../shared/data/log-lines.json", import.meta.url);
const real = existsSync(labelled) ? JSON.parse(readFileSync(labelled, "utf8")).lines : [];
const linesOf = (...classes) =>
  [...madeUp, ...real].filter((each) => classes.includes(each.class)).map(({ line }) => line);

/** The first trial's outcome. */
async function outcomeOf(always) {
  const stop = new AbortController();
  const { tune } = rig(undefined, { world: roomy, always });
  const onProgress = ({ phase }) => phase === "ended" && stop.abort();
  // These are the limits in the recorded line that ends a start.
  const limits = { maxTotalTokens: 12_079, maxRunningRequests: 1 };
  return (await tune({ ...limits, signal: stop.signal, onProgress })).trials[0].outcome;
}

test.each([
  ["gpu-oom", "gpu-oom", "hang"],
  ["gpu-oom-unless-retried", "gpu-oom", "exit"],
  ["kv-pool-shrunk", "pool-shrunk", "hang"],
  ["kv-pool-exhausted", "crashed", "exit"],
  ["gpu-busy", "gpu-busy", "hang"],
  ["host-oom", "host-oom", "hang"],
  ["crash-cause-unknown", "crashed", "hang"],
])("each %s line gives %s, from a server that ignores SIGTERM", async (name, outcome, ending) => {
  for (const line of linesOf(name)) {
    expect(await outcomeOf({ lines: [line], ending, stubborn: true }), line).toBe(outcome);
  }
});

test("the lines that only look like failures do not fail a trial", async () => {
  const lines = linesOf(
    "gpu-oom-unless-retried",
    "harmless",
    "fit-skipped",
    "progress",
    "listening-not-ready",
    "ready",
  );
  const ofAnyCount = lines.filter((line) => !line.includes("Using kt_num_gpu_experts"));
  expect(await outcomeOf({ lines: ofAnyCount })).toBe("passed");
});
