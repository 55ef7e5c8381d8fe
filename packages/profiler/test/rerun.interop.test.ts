import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { planProfile, runProfile, sizeDeployment } from "../src/index.js";
import { readTable } from "../src/profile/read.js";
import { gatewayTo } from "./gateway.js";
import { codesOf, estimated, filesIn, resumableIn, served } from "./harness.js";

vi.setConfig({ testTimeout: 300_000 });

const SLOW_TPOT_MS = 75;

/** A simulator of 25 ms a token, and the options that sweep it in four short points. */
async function servedSmall(simulatorOptions = {}) {
  const { server, options } = await served({
    tpotMs: 25,
    kvTokens: 700,
    contextLength: 200,
    ...simulatorOptions,
  });
  return { server, options: { ...options, osl: 20 } };
}

function cutShort(options, points = 2) {
  const stop = new AbortController();
  return runProfile({
    ...options,
    signal: stop.signal,
    onProgress: ({ done }) => done === points && stop.abort(),
  });
}

/** Another simulator at the same URL, which a sweep cannot tell from the first by what it states. */
async function replace(server, simulatorOptions) {
  await server.close();
  return (await servedSmall({ port: server.port, ...simulatorOptions })).server;
}

/** The simulator sends no token early, so only a new measurement is this slow. */
const isSlow = ({ metrics }) => metrics.itl_ms.value > 0.5 * SLOW_TPOT_MS;

test("a finished sweep is measured again", async () => {
  const { server, options } = await servedSmall();
  await runProfile(options);
  expect((await planProfile(options)).points.filter(({ saved }) => saved)).toEqual([]);
  await replace(server, { tpotMs: SLOW_TPOT_MS });
  const { cases, profile } = await runProfile(options);
  expect([profile.resumed, cases.map(isSlow)]).toEqual([0, [true, true, true, true]]);
  const { table } = await readTable(options.workDir, "decode");
  expect(table.z_itl).toEqual(cases.map(({ metrics }) => metrics.itl_ms.value));
});

test("a rerun that measures nothing leaves every file alone", async () => {
  const { server, options } = await servedSmall();
  await runProfile(options);
  await cutShort(options);
  const before = filesIn(options.workDir);
  expect((await runProfile({ ...options, model: "mistyped" })).error.code).toBe("unavailable");
  const failing = await replace(server, { faults: [{ kind: "early-stop", afterTokens: 3 }] });
  expect((await runProfile({ ...options, fresh: true })).error.code).toBe("failed-points");
  await failing.close();
  await expect(runProfile(options)).rejects.toMatchObject({ code: "unavailable" });
  expect(filesIn(options.workDir)).toEqual(before);
});

test("a rerun that stops halfway changes no finished file, and its resumption uses no finished point", async () => {
  const { server, options } = await servedSmall();
  const both = { ...options, sweep: "both", prefillGranularity: 3 };
  await runProfile(both);
  const finished = filesIn(options.workDir);
  await replace(server, { tpotMs: SLOW_TPOT_MS });
  // The prefill sweep has four points.
  expect(codesOf(await cutShort(both, 5))).toContain("kept");
  expect(filesIn(options.workDir)).toMatchObject(finished);

  const { cases } = await runProfile(both);
  expect(cases.filter(({ params }) => params.sweep === "decode").map(isSlow)).toEqual([
    true,
    true,
    true,
    true,
  ]);
  expect(Object.keys(filesIn(options.workDir)).filter((name) => name.includes("unfinished"))).toEqual([]);
});

test("an unfinished sweep is not resumed on a server whose speed has changed", async () => {
  const { server, options } = await servedSmall();
  await cutShort(options);
  await replace(server, { tpotMs: SLOW_TPOT_MS });
  const result = await runProfile(options);
  expect([result.profile.resumed, result.cases.map(isSlow)]).toEqual([0, [true, true, true, true]]);
});

test("a doubted point is measured again, so the finished profile loses its doubt", async () => {
  const { server, options } = await servedSmall({ faults: [{ kind: "no-usage" }] });
  expect((await cutShort(options)).profile.doubts).toContain("uncounted-tokens");
  await replace(server, {});
  const { profile } = await runProfile(options);
  expect([profile.resumed, profile.doubts.includes("uncounted-tokens")]).toEqual([0, false]);
});

test("a server that reports no cached tokens is resumed, and the warning is kept for every point", async () => {
  const { server, options } = await servedSmall();
  const hidden = { ...options, baseUrl: await gatewayTo(server.url, { hidesCache: true }) };
  await cutShort(hidden);
  const resumable = resumableIn(options.workDir);
  expect((await runProfile(hidden)).profile.resumed).toBe(resumable);
  expect((await readTable(options.workDir, "decode")).metadata.warnings).toContainEqual(
    expect.objectContaining({
      code: "cache-unverified",
      message: expect.stringContaining("at 3 more points"),
    }),
  );
});

test("a profile keeps its sweep's warnings, and a plan repeats them", async () => {
  const { options } = await servedSmall({ faults: [{ kind: "no-usage" }] });
  const { warnings } = await runProfile({ ...options, maxRunningRequests: 2 });
  const { metadata } = await readTable(options.workDir, "decode");
  expect(metadata.doubts).toContain("uncounted-tokens");
  expect(metadata.warnings).toEqual(warnings);

  await estimated({ workDir: options.workDir, sweep: "prefill" });
  const load = { requestRate: 1, isl: 120, osl: 20, ttftMs: 1e4, itlMs: 1e4 };
  expect((await sizeDeployment({ ...load, workDir: options.workDir })).warnings).toContainEqual({
    code: "doubtful-profile",
    severity: "inconclusive",
    message: expect.stringContaining("the decode sweep warned of uncounted-tokens: 1 of 1 replies"),
  });
});

test.each([
  "http://me@corp.example:hunter2-secret@HOST",
  "me:hunter2-secret@HOST",
  "http://HOST/?key=hunter2-secret",
])("the password in %s is in no file and no result", async (template) => {
  const { server, options } = await servedSmall();
  const baseUrl = template.replace("HOST", `127.0.0.1:${server.port}`);
  const result = await cutShort({ ...options, baseUrl }, 1);
  const { metadata } = await readTable(options.workDir, "decode");
  const files = filesIn(options.workDir);
  expect(files).toHaveProperty([join("points", `${metadata.id}-unfinished`, "decode_isl100_osl20_n1.json")]);
  expect(JSON.stringify([result, files])).not.toMatch(/hunter2|corp\.example/);
});
