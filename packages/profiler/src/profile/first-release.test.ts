// The first release swept a simulator that ran two requests at a time, did not say so, and gave no token counts.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { hasPublished, measuredH200 } from "../../test/harness.js";
import { sizeDeployment } from "../index.js";
import { withoutQueuedPoints } from "./queued-points.js";
import { readTable } from "./read.js";

const saved = fileURLToPath(new URL("../../test/first-release/", import.meta.url));
const workDir = join(saved, "profile");
const load = { requestRate: 20, isl: 200, osl: 16, ttftMs: 1e5, itlMs: 1e4 };

test("its profile opens, and is planned for the two requests that ran and not the 17 that it records", async () => {
  const { table, metadata } = await readTable(workDir, "decode");
  expect([table.z_itl.length, metadata.doubts, metadata.maxRunningRequests]).toEqual([4, [], undefined]);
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

test("a profile in Dynamo's form shows the limit beyond which its requests queued", () => {
  // A server that runs 16 requests at once, at 10 ms a step.
  const points = [500, 2000].flatMap((context) => [1, 10, 40].map((batch) => ({ context, batch })));
  const { queuedCount, runningLimit, kvLimits } = withoutQueuedPoints({
    x_kv_usage: points.map(({ context, batch }) => (context * batch) / 100_000),
    y_context_length: points.map(({ context }) => context),
    z_itl: points.map(() => 10),
    z_thpt_per_gpu: points.map(({ batch }) => 100 * Math.min(batch, 16)),
    max_kv_tokens: [100_000],
  });
  expect([queuedCount, runningLimit, kvLimits]).toEqual([2, 16, []]);
});

test.skipIf(!hasPublished)("Dynamo's measured profile queued beyond vLLM's 1,024 requests", async () => {
  const { queuedCount, runningLimit, kvLimits } = withoutQueuedPoints(
    (await readTable(measuredH200, "decode")).table,
  );
  expect([queuedCount, runningLimit, kvLimits]).toEqual([2, 1049, []]);
});
