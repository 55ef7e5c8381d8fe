import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { formatResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { codesOf, estimated, resumableIn, served } from "../../test/harness.js";
import { planProfile, runProfile, sizeDeployment } from "../index.js";
import { limitWarnings, readLimits } from "../methods/server-limits.js";
import { readTable } from "../profile/read.js";

const namesIn = ({ profile }, workDir) => profile.files.map((file) => relative(workDir, file));

test("a server's sweep fills the cache, times the second pass, and keeps each record", async () => {
  const { server, options } = await served({ apiKey: "sk-profile-key" });
  const result = await runProfile({ ...options, apiKey: "sk-profile-key", numGpus: 2 });
  expect(result.cases.map(({ params: { isl, osl, concurrency } }) => [isl, osl, concurrency])).toEqual([
    [100, 8, 1],
    [100, 8, 18],
    [596, 8, 1],
    [596, 8, 3],
  ]);
  expect(namesIn(result, options.workDir)).toEqual([
    "raw_data.npz",
    "decode_itl_interpolation.png",
    "decode_throughput_interpolation.png",
  ]);
  // A probe, and each prompt twice.
  expect(server.stats().requests).toBe(4 + 2 * 23);
  expect(result.cases[3].metrics.cached_share.value).toBeGreaterThan(0.99);

  const { table, about } = await readTable(options.workDir, "decode");
  const saved = readFileSync(
    join(options.workDir, "points", about.id, "decode_isl596_osl8_n3.jsonl"),
    "utf8",
  );
  const records = saved.trim().split("\n").map(JSON.parse);
  const spanMs =
    Math.max(...records.map(({ endedAtMs }) => endedAtMs)) -
    Math.min(...records.map(({ sentAtMs }) => sentAtMs));
  expect([table.x_kv_usage[3], table.y_context_length[3], table.max_kv_tokens, about.source]).toEqual([
    0.9,
    600,
    [2000],
    "simulated",
  ]);
  expect(table.z_itl[3]).toBeCloseTo(records.reduce((sum, { tpotMs }) => sum + tpotMs, 0) / 3, 9);
  expect(table.z_thpt_per_gpu[3]).toBeCloseTo((24 * 1000) / spanMs / 2, 6);
  expect(formatResult(result)).not.toContain("sk-profile-key");
});

test("a cache that is off is a warning, and a prefill never hits it", async () => {
  expect(codesOf(await runProfile((await served({ prefixCache: false })).options))).toContain("cache-missed");
  const { options } = await served();
  const { cases } = await runProfile({
    ...options,
    sweep: "prefill",
    prefillGranularity: 3,
    attentionDpSize: 2,
    numGpus: 2,
  });
  expect(cases.map(({ params, metrics }) => [params.concurrency, metrics.cached_share.value])).toEqual(
    cases.map(() => [8, 0]),
  );
  const { isl } = cases[1].params;
  expect(cases[1].metrics.tokens_per_s_per_gpu.value).toBeCloseTo(
    (1000 * isl) / cases[1].metrics.ttft_ms.value,
    6,
  );
});

test("a failed point is reported and left out of the file, and only it is measured again", async () => {
  // The 40th request is in the second point.
  const { options } = await served({ faults: [{ kind: "http-error", every: 40, status: 503 }] });
  const first = await runProfile(options);
  expect([first.cases.map(({ complete }) => complete), first.error.code]).toEqual([
    [true, false, true, true],
    "failed-points",
  ]);
  expect(first.warnings.find(({ code }) => code === "failed-point").message).toContain("HTTP 503");
  expect((await readTable(options.workDir, "decode")).table.z_itl).toHaveLength(3);
  const resumable = resumableIn(options.workDir);
  const saved = (await planProfile(options)).points.filter((point) => point.saved);
  expect([saved.length, saved.some(({ concurrency }) => concurrency === 18)]).toEqual([resumable, false]);
  expect((await runProfile(options)).profile.resumed).toBe(resumable);
  // The sweep has then finished, whether or not that point passed.
  expect((await planProfile(options)).points.filter((point) => point.saved)).toEqual([]);
});

test("a rerun with a failed point keeps the whole profile, and a plan from it warns", async () => {
  // The first run takes 50 requests, so this is in the next one's second point.
  const { options } = await served({ faults: [{ kind: "http-error", every: 70, status: 503 }] });
  await runProfile(options);
  const whole = readFileSync(join(options.workDir, "raw_data.npz"));
  const { warnings } = await runProfile({ ...options, fresh: true });
  const [, kept] = /is now (.*)/.exec(warnings.find(({ code }) => code === "replaced").message);
  expect(readFileSync(kept)).toEqual(whole);
  await estimated({ workDir: options.workDir, sweep: "prefill" });
  const plan = await sizeDeployment({
    ...{ requestRate: 1, isl: 200, osl: 8, ttftMs: 1e4, itlMs: 1e4 },
    workDir: options.workDir,
  });
  expect(plan.warnings.find(({ code }) => code === "doubtful-profile").message).toContain("failed-point");
});

test.each([
  [{ tp_size: 4, pp_size: 2 }, {}, 8, []],
  [{ tp_size: 4, dp_size: 2 }, {}, 8, ["dp-mismatch"]],
  [
    { tp_size: 4, dp_size: 2, enable_dp_attention: true },
    { attentionDpSize: 2, numGpus: 2 },
    4,
    ["gpus-mismatch"],
  ],
  [{ max_total_num_tokens: 10 }, { maxKvTokens: 11 }, undefined, ["gpus-assumed", "beyond-server"]],
  [{ tp_size: 1 }, { maxRunningRequests: 9 }, 1, ["beyond-server"]],
])("a server that states %j, with the options %j", async (info, options, numGpus, codes) => {
  const server = { engine: "sglang", maxRunning: 8 };
  const limits = await readLimits({ server, get: async () => JSON.stringify(info) });
  const warnings = limitWarnings({ attentionDpSize: 1, ...options }, limits, server);
  expect([limits.numGpus, codesOf({ warnings })]).toEqual([numGpus, codes]);
});

test.each([
  [{ kind: "early-stop", afterTokens: 3 }, "failed-points", "does not honour ignore_eos"],
  [{ kind: "http-error", status: 400, message: "unknown field x" }, "unavailable", "unknown field x"],
])("a server with %j writes no profile, and says why", async (fault, code, message) => {
  const { options } = await served({ faults: [fault] });
  const result = await runProfile(options);
  expect([result.error.code, existsSync(join(options.workDir, "raw_data.npz"))]).toEqual([code, false]);
  expect(JSON.stringify([result.error, result.warnings])).toContain(message);
});

test("an interrupted sweep resumes, and never replaces a whole profile", async () => {
  const { options } = await served();
  const cutShort = (more) => {
    const stop = new AbortController();
    return runProfile({
      ...options,
      ...more,
      signal: stop.signal,
      onProgress: ({ done }) => done === 2 && stop.abort(),
    });
  };
  expect((await cutShort()).error.code).toBe("interrupted");
  expect((await readTable(options.workDir, "decode")).about.partial).toBe(true);
  const resumable = resumableIn(options.workDir);
  expect((await runProfile(options)).profile.resumed).toBe(resumable);
  const whole = await readTable(options.workDir, "decode");
  await cutShort({ fresh: true });
  expect([await readTable(options.workDir, "decode"), whole.about.partial]).toEqual([whole, false]);
});

test("both sweeps go into Dynamo's folders, another set-up's profile is kept, and a plot cannot fail the run", async () => {
  const workDir = scratchFolder();
  const decode = join(workDir, "selected_decode_interpolation");
  mkdirSync(join(decode, "decode_itl_interpolation.png"), { recursive: true });
  writeFileSync(join(decode, "raw_data.npz"), "theirs");
  const { result } = await estimated({ workDir, sweep: "both" });
  expect([result.error, codesOf(result), result.cases[0].source]).toEqual([
    undefined,
    ["replaced", "plot-failed"],
    "estimated",
  ]);
  expect(
    readFileSync(
      join(
        decode,
        readdirSync(decode).find((name) => /^raw_data\.\w+\.npz$/.test(name)),
      ),
      "utf8",
    ),
  ).toBe("theirs");
  expect(namesIn(result, workDir).slice(0, 3)).toEqual(
    ["raw_data.npz", "prefill_ttft_interpolation.png", "prefill_throughput_interpolation.png"].map(
      (name) => `selected_prefill_interpolation/${name}`,
    ),
  );
});

test("an adaptive sweep takes the corners, and stops at its error or says that it did not", async () => {
  const { result } = await estimated({ targetError: 3 });
  const points = result.cases.map(({ params }) => `${params.isl}/${params.concurrency}`);
  expect([points.length <= 18, result.profile.leaveOneOutError <= 3, codesOf(result)]).toEqual([
    true,
    true,
    [],
  ]);
  expect(points).toEqual(expect.arrayContaining(["100/1", "13335/1"]));
  const capped = (await estimated({ targetError: 0, maxPoints: 7 })).result;
  expect([capped.cases.length, codesOf(capped)]).toEqual([7, ["target-unmet"]]);
});

test.each([
  [{ interpolationGranularity: 1 }, "interpolationGranularity", "from 2"],
  [{ gpu: "h900" }, "gpu", "name one of t4"],
  [{ gpu: "t4" }, "numGpus", "leaves no KV cache"],
  [{ numGpus: 3 }, "numGpus", "heads"],
  [{ attentionDpSize: 2 }, "numGpus", "a multiple"],
  [{ baseUrl: "http://127.0.0.1:1" }, "baseUrl", "applies only to the method server"],
  [{ model: "none/config.json" }, "model", "no such file"],
  [{ method: "server", gpu: undefined, baseUrl: "http://127.0.0.1:1" }, "baseUrl", "cannot reach"],
  [{ method: "aiconfigurator", gpu: undefined }, "system", "is required"],
  [
    { method: "aiconfigurator", gpu: undefined, system: "h200_sxm", python: "no-such-python" },
    "python",
    "pip install aiconfigurator",
  ],
])("%j is refused", async (options, option, message) => {
  await expect(estimated(options)).rejects.toMatchObject({
    option,
    message: expect.stringContaining(message),
  });
});
