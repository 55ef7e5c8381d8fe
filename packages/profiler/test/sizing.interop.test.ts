import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { sizeDeployment } from "../src/index.js";
import { codesOf, estimated } from "./harness.js";
import { qwen30b } from "./models.js";

const demand = { requestRate: 100, isl: 1000, osl: 101, ttftMs: 300, itlMs: 15 };
const size = (more) => sizeDeployment({ ...demand, ...more });

test("an MoE model's plan from the default grid is that of a grid that is dense around its load", async () => {
  const model = scratchFolder({ "config.json": JSON.stringify(qwen30b) });
  const replicasFrom = async (grid) => {
    const { workDir } = await estimated({ model, sweep: "both", ...grid });
    return (await size({ workDir, requestRate: 200, osl: 300 })).sizing.separate.decode.replicas;
  };
  const dense = await replicasFrom({
    maxContextLength: 2500,
    maxRunningRequests: 120,
    interpolationGranularity: 12,
  });
  expect(Math.abs((await replicasFrom({ maxContextLength: 40_960 })) / dense - 1)).toBeLessThan(0.08);
});

test("a folder with two decode profiles, or of two models, is a warning", async () => {
  const parallel = { sweep: "both", numGpus: 2, attentionDpSize: 2 };
  const { workDir } = await estimated(parallel);
  expect(codesOf(await size({ workDir }))).toEqual([]);
  const model = scratchFolder({ "config.json": JSON.stringify(qwen30b) });
  await estimated({ workDir, model, sweep: "decode" });
  await estimated({ workDir, model: workDir, ...parallel });
  await estimated({ workDir, model, sweep: "prefill" });
  const { warnings, sizing } = await size({ workDir });
  expect(warnings[0].message).toMatch(/was read, and not .*raw_data.npz; prefill was profiled with/);
  expect(sizing.profiles.map((profile) => profile.model)).toEqual([model, workDir]);
});
