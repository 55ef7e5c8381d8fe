import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { codesOf, estimated } from "../../test/harness.js";
import { qwen30b } from "../../test/models.js";
import { sizeDeployment } from "../index.js";
import { differences } from "./hardware.js";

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

const hardware = { engine: "vllm 0.36.0", url: "http://a:8000", kvTokens: 100_000 };
const measured = (id, change = {}, more = {}) => ({
  gpus: 1,
  metadata: { id, method: "server", model: "m", hardware: { ...hardware, ...change }, ...more },
});

test.each([
  ["a restart of the server", {}, { kvTokens: 99_000 }, []],
  ["another engine", {}, { engine: "sglang 1.0.1" }, ["the engine is"]],
  ["other weights or memory behind one URL", {}, { kvTokens: 160_000 }, ["the KV capacity is"]],
  ["another server", {}, { url: "http://b:8000" }, ["two servers"]],
  ["another server with the same GPU", { gpu: "h200" }, { gpu: "h200", url: "http://b:8000" }, []],
])("two measured sweeps that differ by %s", (_, prefill, decode, reasons) => {
  expect(differences(measured("a", prefill), measured("b", decode))).toEqual(
    reasons.map((reason) => expect.stringContaining(reason)),
  );
});

test("profiles that do not record their hardware are alike only if their set-up is", () => {
  const earlier = (id) => measured(id, {}, { isEarlierFormat: true, hardware: undefined });
  expect(differences(earlier("a"), earlier("a"))).toEqual([]);
  expect(differences(earlier("a"), earlier("b"))).toHaveLength(1);
  expect(differences({ gpus: 1 }, measured("a"))).toHaveLength(1);
});
