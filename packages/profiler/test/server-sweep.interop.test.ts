import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planProfile, runProfile, sizeDeployment } from "../src/index.js";
import { readTable } from "../src/profile/read.js";
import { codesOf, estimated, resumableIn, served } from "./harness.js";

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
    requestRate: 1,
    isl: 200,
    osl: 8,
    ttftMs: 1e4,
    itlMs: 1e4,
    workDir: options.workDir,
  });
  expect(plan.warnings.find(({ code }) => code === "doubtful-profile").message).toContain("failed-point");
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
  expect((await readTable(options.workDir, "decode")).metadata.partial).toBe(true);
  const resumable = resumableIn(options.workDir);
  expect((await runProfile(options)).profile.resumed).toBe(resumable);
  const whole = await readTable(options.workDir, "decode");
  await cutShort({ fresh: true });
  expect([await readTable(options.workDir, "decode"), whole.metadata.partial]).toEqual([whole, false]);
});
