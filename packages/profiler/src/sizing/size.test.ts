import { encodeNpz } from "@llmkit/tensor";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { codesOf, estimatedH200, hasPublished, measuredH200 } from "../../test/harness.js";
import { sizeDeployment } from "../index.js";

// A prefill takes 0.1 ms a token, and a step 10 ms and 0.5 ms a request, on 2 GPUs.
const lengths = [100, 1000, 2000, 4000];
const points = [500, 2000, 4000].flatMap((context) =>
  [1, 10, 20].map((batch) => ({ context, batch, itl: 10 + batch / 2 })),
);
const tables = {
  prefill: {
    prefill_isl: lengths,
    prefill_ttft: lengths.map((isl) => isl / 10),
    prefill_thpt_per_gpu: lengths.map(() => 5000),
  },
  decode: {
    x_kv_usage: points.map(({ context, batch }) => (context * batch) / 100_000),
    y_context_length: points.map(({ context }) => context),
    z_itl: points.map(({ itl }) => itl),
    z_thpt_per_gpu: points.map(({ batch, itl }) => (500 * batch) / itl),
    max_kv_tokens: 100_000,
  },
};
const folderWith = (decode = {}, save = (text) => text) =>
  scratchFolder({
    "prefill_raw_data.json": save(JSON.stringify(tables.prefill)),
    "decode_raw_data.json": save(JSON.stringify({ ...tables.decode, ...decode })),
  });
const demand = { requestRate: 100, isl: 1000, osl: 101, ttftMs: 300, itlMs: 15 };
const size = (more) => sizeDeployment({ workDir: folderWith(), ...demand, ...more });

test("the pools leave room for queueing, where Dynamo's planner sizes for the mean", async () => {
  const { sizing, cases, warnings } = await size();
  const { separate, colocated, dynamo, best } = sizing;
  expect([best.ttftMs, best.itlMs.toFixed(2), warnings]).toEqual([100, "10.50", []]);
  // 10 replicas would be fully busy with prefill; and at 15 ms a replica decodes 10 requests, or 6.7 a second.
  expect([dynamo.prefillReplicas, dynamo.decodeReplicas]).toEqual([10, expect.toBeOneOf([15, 16])]);
  expect([separate.prefill.replicas, separate.decode.replicas, separate.gpus]).toEqual([11, 17, 56]);
  expect([colocated.replicas > 28, colocated.itlMs <= 15, colocated.maxRequestRate >= 100]).toEqual([
    true,
    true,
    true,
  ]);
  expect(cases.map(({ name, source, metrics }) => [name, source, metrics.gpus.value])).toEqual([
    ["prefill", "estimated", 22],
    ["decode", "estimated", 34],
    ["colocated", "estimated", 2 * colocated.replicas],
  ]);
});

test("the highest rate needs the same replicas, and a little more needs another", async () => {
  const { colocated } = (await size()).sizing;
  const at = async (times) =>
    (await size({ requestRate: times * colocated.maxRequestRate })).sizing.colocated.replicas;
  expect([await at(0.999), await at(1.02)]).toEqual([colocated.replicas, colocated.replicas + 1]);
});

test("prefix hits, the percentile, the routing and the running limit each count", async () => {
  const pools = async (more) => (await size(more)).sizing.separate;
  expect((await pools({ prefixHitRate: 0.6 })).prefill.replicas).toBe(5);
  const random = await pools({ routing: "random" });
  expect(random.prefill.replicas).toBeGreaterThan(17);
  expect((await pools({ routing: "random", percentile: 99.9 })).prefill.replicas).toBeGreaterThan(
    random.prefill.replicas,
  );
  // Two at a time take 1.1 s, so a replica ends 1.82 requests a second, and 55 would be fully busy.
  expect((await pools({ maxRunningRequests: 2 })).decode.replicas).toBeOneOf([56, 57]);
});

test("spread lengths and bursts need more replicas, and chunks shorten no prompt", async () => {
  const replicas = async (more) => (await size({ routing: "random", ...more })).sizing.colocated.replicas;
  const plain = await replicas();
  expect(await replicas({ lengthSpread: 0.9 })).toBeGreaterThan(plain);
  expect(await replicas({ requestRate: 2, burstiness: 0.1 })).toBeGreaterThan(
    await replicas({ requestRate: 2 }),
  );
  expect((await size({ stepTokens: 256 })).sizing.best.ttftMs).toBeCloseTo(100, 3);
});

test("a trace gives the load, and the plan names it", async () => {
  const rows = Array.from({ length: 3000 }, (_, at) => `${10 * at},1000,101`);
  const trace = `${scratchFolder({ "t.csv": ["timestamp_ms,input_length,output_length", ...rows].join("\n") })}/t.csv`;
  const { sizing } = await sizeDeployment({ workDir: folderWith(), trace, ttftMs: 300, itlMs: 15 });
  // Even arrivals never queue, so only the limit of 98.5% adds to the 10 replicas that are fully busy.
  expect(sizing.separate.prefill).toMatchObject({ replicas: 11, ttftMs: expect.closeTo(100) });
  expect(sizing.load).toBe(
    "100 requests/s of 1000 tokens in and 101 out, on average in t.csv; at p95, TTFT within 300 ms and ITL within 15 ms",
  );
});

test.each([
  [{ ttftMs: 99 }, "the best possible TTFT is 100.0 ms"],
  [{ itlMs: 10 }, "the best possible ITL is 10.50 ms"],
  [{ isl: 100_000, ttftMs: 1e6 }, "does not fit a KV cache of 100000"],
])("%j is unreachable", async (more, reason) => {
  const result = await size(more);
  expect(result.sizing).toMatchObject({
    unreachable: [expect.stringContaining(reason)],
    separate: undefined,
    colocated: undefined,
    dynamo: undefined,
  });
  expect([result.cases, codesOf(result).at(-1)]).toEqual([[], "limits-unmet"]);
});

test("a target that only an idle replica meets has an answer, and a load outside the profile a warning", async () => {
  expect((await size({ ttftMs: 100 })).sizing.colocated.ttftMs).toBeCloseTo(100, 3);
  expect(codesOf(await size({ isl: 5000, ttftMs: 1000 }))).toEqual(["extrapolated", "extrapolated"]);
  const beyond = await size({ itlMs: 40, maxRunningRequests: 80 });
  expect(beyond.warnings).toEqual([
    { code: "extrapolated", severity: "inconclusive", message: expect.stringContaining("ends at 20") },
  ]);
});

test("JSON with a BOM or in UTF-16 gives the same plan", async () => {
  const { sizing } = await size();
  for (const save of [(text) => `\ufeff${text}\r\n`, (text) => Buffer.from(`\ufeff${text}`, "utf16le")]) {
    expect((await size({ workDir: folderWith({}, save) })).sizing).toEqual({
      ...sizing,
      profiles: expect.anything(),
    });
  }
});

test("a bad profile names its file and its fault", async () => {
  const failure = (workDir) => size({ workDir }).catch(({ code, message }) => `${code}: ${message}`);
  expect(await failure(scratchFolder())).toMatch(/^bad-profile: .* has no decode profile/);
  expect(await failure(folderWith({ z_itl: undefined }))).toMatch(/decode_raw_data.json: it has no z_itl/);
  expect(await failure(folderWith({ z_itl: [1, 2] }))).toMatch(/z_itl has 2 values, and x_kv_usage has 9/);
  expect(await failure(folderWith({ z_itl: [1, null] }))).toMatch(/z_itl\[1\] is null/);
  for (const word of ["NaN", "-Infinity"]) {
    const fromPython = folderWith({ z_itl: [1, null] }, (text) => text.replace("null", word));
    expect(await failure(fromPython)).toContain(`z_itl[1] is "${word}", not a number above 0`);
  }
  const npz = encodeNpz({ x_kv_usage: { dtype: "float64", shape: [1], values: [0.5] } });
  const withNpz = (bytes) => scratchFolder({ "selected_decode_interpolation/raw_data.npz": bytes });
  expect(await failure(withNpz(npz))).toMatch(/raw_data.npz: it has no y_context_length/);
  expect(await failure(withNpz(npz.subarray(0, 150)))).toMatch(/raw_data.npz: the zip is truncated/);
});

test("a profile in Dynamo's form implies its GPUs", async () => {
  const { prefill, decode } = (await size()).sizing.separate;
  expect([prefill.gpus / prefill.replicas, decode.gpus / decode.replicas]).toEqual([2, 2]);
});

test.skipIf(!hasPublished)("Dynamo's published profiles imply their GPUs", async () => {
  const gpusIn = async (workDir) => {
    const { prefill, decode } = (await sizeDeployment({ ...demand, workDir, itlMs: 30 })).sizing.separate;
    return [prefill.gpus / prefill.replicas, decode.gpus / decode.replicas];
  };
  expect([await gpusIn(measuredH200), await gpusIn(estimatedH200)]).toEqual([
    [1, 1],
    [1, 2],
  ]);
});
