import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { sizeDeployment } from "../src/index.js";
import { codesOf, estimated } from "./harness.js";
import { qwen30b } from "./models.js";

const load = { requestRate: 5, isl: 1000, osl: 100, ttftMs: 2000, itlMs: 50 };

/** A plan from an H200's decode sweep, and a prefill sweep with these options. */
async function planWith(prefillOptions) {
  const small = { interpolationGranularity: 3, prefillGranularity: 4, maxRunningRequests: 32 };
  const { workDir } = await estimated(small);
  await estimated({ ...small, workDir, model: workDir, sweep: "prefill", ...prefillOptions });
  return sizeDeployment({ ...load, workDir });
}

test("unlike pools have no co-located answer, and each shows its hardware", async () => {
  const result = await planWith({ gpu: "a100-80gb", weightDtype: "int4" });
  const { colocated, separate, profiles, confirm } = result.sizing;
  expect([colocated, confirm.replica, result.cases.map(({ name }) => name)]).toEqual([
    undefined,
    undefined,
    ["prefill", "decode"],
  ]);
  expect([separate.gpus > 0, codesOf(result)]).toEqual([true, ["unlike-replicas"]]);
  expect(profiles.map(({ hardware }) => hardware)).toEqual([
    "1 × a100-80gb, int4 weights, bf16 KV cache",
    "1 × h200, bf16 weights, bf16 KV cache",
  ]);
});

test.each([
  [{ numGpus: 2 }, "GPU count"],
  [{ gpuBandwidth: 2000 }, "GPU is h200 \\(.*2000 GB/s"],
  [{ kvDtype: "fp8" }, "KV dtype"],
])("a prefill sweep with %j is of another replica", async (options, reason) => {
  expect((await planWith(options)).sizing.unlike).toEqual([expect.stringMatching(reason)]);
});

test("so is one of another model, but not one that only spells out a default", async () => {
  const model = scratchFolder({ "config.json": JSON.stringify(qwen30b) });
  expect((await planWith({ model })).sizing.unlike).toEqual([expect.stringContaining("the model is")]);
  expect((await planWith({ weightDtype: "bf16" })).sizing.colocated.replicas).toBe(1);
});
