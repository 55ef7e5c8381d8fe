// The tests that the real SGLang and the real vLLM share.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { formatReport, runCapture } from "../../../packages/capture/dist/index.js";
import { drifts } from "../../../packages/capture/test/harness.js";
import { runProfile, sizeDeployment } from "../../../packages/profiler/dist/index.js";
import { expectEqualCounts, expectTwoAtOnce, measure } from "../../../test/engine-checks.js";
import { enginesFolder } from "../../../test/engines.js";
import { tinyFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";

/** A start takes a minute, or three on a busy machine. */
export const START_MS = 600_000;

/** The server runs two requests at a time, and has a pool of 1,024 tokens or a little more. */
export function testServing({ start, runningFlag, settings, moreTests = {} }) {
  describe("with a small running limit and a small pool", () => {
    let server: Awaited<ReturnType<typeof start>>;
    beforeAll(async () => {
      server = await start();
    }, START_MS);
    afterAll(() => server?.stop());

    test("the counts are the server's own on each route, and the limit is named", async () => {
      const measured = await measure(server.baseUrl);
      expectEqualCounts(measured);
      expectTwoAtOnce(measured, runningFlag);
      expect(measured.codes).toContain("server-queued");
      expect(measured.values.server_running_mean).toBeLessThan(2.5);
      expect(measured.document.environment.server.settings).toMatchObject(settings);
      expectEqualCounts(await measure(server.baseUrl, { backend: "openai" }));
      expectEqualCounts(await measure(server.baseUrl, { backend: "openai-chat" }));
    });

    test("prompts that are sent again are seen to hit the cache, though the replies do not say so", async () => {
      const again = { backend: "openai", nonce: false, numPrompts: 2, maxConcurrency: 1 };
      await measure(server.baseUrl, again);
      const { values, codes } = await measure(server.baseUrl, again);
      expect(values.cached_share).toBeUndefined();
      expect(values.server_cached_share).toBeGreaterThan(0.8);
      expect(codes).toContain("cache-hits");
    });

    test("two requests that outgrow the pool are seen to be preempted", async () => {
      // With ignore_eos, SGLang would set each whole reply aside, and make the second request wait.
      // Without it, SGLang sets aside 70% of the first reply, and at 500 tokens the second request still fits.
      const growing = {
        ignoreEos: false,
        randomInputLen: 50,
        randomOutputLen: 500,
        numPrompts: 2,
        maxConcurrency: 2,
      };
      const { result, values, codes } = await measure(server.baseUrl, growing);
      expect(result.limit?.kind).toBe("kv");
      expect(values.server_kv_usage_peak).toBeGreaterThan(0.3);
      expect(values.server_preemptions).toBeGreaterThan(0);
      expect(codes).toContain("server-preempted");
      expect(values).toMatchObject({ server_input_tokens: 100, server_output_tokens: 1000 });
    });

    test("a profile keeps within the running limit, and a plan follows it", async () => {
      const workDir = scratchFolder();
      const grid = { maxContextLength: 400, osl: 32, interpolationGranularity: 2, prefillGranularity: 4 };
      const result = await runProfile({ baseUrl: server.baseUrl, workDir, sweep: "both", ...grid });
      expect([result.error, result.profile.maxRunningRequests]).toEqual([undefined, 2]);
      expect(result.profile.doubts).not.toContain("cache-unverified");
      const decodes = result.cases.filter(({ params }) => params.sweep === "decode");
      expect(Math.max(...decodes.map(({ params }) => params.concurrency))).toBe(2);
      for (const { params, metrics } of decodes) {
        expect(metrics.server_output_tokens.value).toBe(params.concurrency * params.osl);
      }
      const demand = { requestRate: 50, isl: 200, osl: 32, ttftMs: 1e5, itlMs: 1e4 };
      expect((await sizeDeployment({ workDir, ...demand })).sizing.maxBatch).toBe(2);
    });

    for (const [name, check] of Object.entries(moreTests)) test(name, () => check(server.baseUrl));
  });
}

/** `options` gives the suite to record, from the work folder. */
export function testCapture({ engine, options, noCacheFlag, cachedExtent = "all" }) {
  test("a recording passes an unchanged check, and a check finds the prefix cache off", {
    timeout: 3 * START_MS,
  }, async () => {
    const workDir = scratchFolder();
    const all = { program: join(enginesFolder, engine), model: tinyFolder, workDir, ...options(workDir) };
    const recorded = await runCapture(all);
    expect(recorded.verdict, formatReport(recorded)).toBe("passed");
    const unchanged = await runCapture({ ...all, check: true });
    expect([unchanged.verdict, drifts(unchanged)], formatReport(unchanged)).toEqual(["passed", []]);

    const changed = await runCapture({
      ...all,
      check: true,
      only: ["default"],
      serverArgs: [...(all.serverArgs ?? []), noCacheFlag],
    });
    expect(drifts(changed)).toEqual(
      expect.arrayContaining([
        ["cache-experiment.txt", "stable-system-prompt cached", cachedExtent, "none"],
        ["server-info.txt", "prefix_cache", true, false],
      ]),
    );
  });
}
