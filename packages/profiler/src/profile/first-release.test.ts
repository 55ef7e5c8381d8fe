// The first release swept a simulator that ran two requests at a time, did not say so, and gave no token counts.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compareResults, loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { hasPublished, measuredH200, servedSilently } from "../../test/harness.js";
import { runProfile, sizeDeployment } from "../index.js";
import { withoutQueuedPoints } from "./queued-points.js";
import { readTable } from "./read.js";

const saved = fileURLToPath(new URL("../../test/first-release/", import.meta.url));
const workDir = join(saved, "profile");
const load = { requestRate: 20, isl: 200, osl: 16, ttftMs: 1e5, itlMs: 1e4 };

test("its profile opens, and is planned for the two requests that ran and not the 17 that it records", async () => {
  const { table, about } = await readTable(workDir, "decode");
  expect([table.z_itl.length, about.doubts, about.maxRunningRequests]).toEqual([4, [], undefined]);
  const { sizing, warnings } = await sizeDeployment({ ...load, workDir });
  // Two requests take 15 steps of 32 ms and two prefills, so a replica ends 3.9 a second.
  expect([sizing.maxBatch, sizing.colocated.replicas]).toEqual([2, 6]);
  expect(warnings.map(({ code, message }) => `${code}: ${message}`)).toEqual([
    expect.stringMatching(/^doubtful-profile: 2 decode points .* queued/),
    expect.stringMatching(/^doubtful-profile: both sweeps warned of uncounted-tokens/),
    expect.stringMatching(/^doubtful-profile: the decode sweep warned of cache-unverified/),
  ]);
});

test("the same holds for a copy without its points", async () => {
  const copy = scratchFolder();
  cpSync(workDir, copy, { recursive: true });
  rmSync(join(copy, "points"), { recursive: true });
  expect((await sizeDeployment({ ...load, workDir: copy })).sizing.colocated.replicas).toBe(6);
});

test("a profile.json with a bad field is refused by the field's name", async () => {
  const copy = scratchFolder();
  cpSync(workDir, copy, { recursive: true });
  const path = join(copy, "selected_decode_interpolation", "profile.json");
  writeFileSync(
    path,
    JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), kvLimits: [{ kvTokens: 0 }] }),
  );
  await expect(readTable(copy, "decode")).rejects.toThrow("kvLimits");
});

test("its result compares with a new sweep of the same server", { timeout: 120_000 }, async () => {
  const faults = [{ kind: "empty-server-info" }, { kind: "no-usage" }];
  const { options } = await servedSilently({ maxRunning: 2, faults });
  const now = await runProfile({
    ...options,
    sweep: "both",
    osl: 16,
    prefillGranularity: 3,
    maxKvTokens: 2000,
  });
  const { comparison } = compareResults([await loadResult(join(saved, "result.json"))], [now]);
  // Only the port differs, and the two points that never ran at their concurrency are gone.
  expect(comparison.cases.map(({ settings }) => settings.map(({ key }) => key))).toEqual(
    Array(6).fill(["url"]),
  );
  expect(comparison.cases.flatMap(({ workDifferences = [] }) => workDifferences)).toEqual([]);
  expect(comparison.onlyInBase).toEqual([expect.stringContaining("n=17"), expect.stringContaining("n=3")]);
});

test.skipIf(!hasPublished)("Dynamo's measured profile queued beyond vLLM's 1,024 requests", async () => {
  const { queuedCount, runningLimit, kvLimits } = withoutQueuedPoints(
    (await readTable(measuredH200, "decode")).table,
  );
  expect([queuedCount, runningLimit, kvLimits]).toEqual([2, 1049, []]);
});
