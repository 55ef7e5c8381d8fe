import { launchServer } from "@llmkit/launcher";
import { expect, onTestFinished, test } from "vitest";
import { llamaServer, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { runProfile, sizeDeployment } from "../src/index.js";
import { rowsOf } from "./harness.js";

test("llama-server is swept from its URL alone, with its prompts cached, and then sized", async () => {
  const args = ["--threads", "1", "--parallel", "2", "--ctx-size", "2048"];
  const server = await launchServer({
    engine: "llama-server",
    command: [llamaServer],
    model: tinyModel,
    args,
  });
  onTestFinished(() => server.stop());
  const workDir = scratchFolder();
  const sweep = { sweep: "both", osl: 16, interpolationGranularity: 2, prefillGranularity: 3 };
  const { cases, profile, error } = await runProfile({ baseUrl: server.baseUrl, workDir, ...sweep });
  expect([error, profile]).toMatchObject([
    undefined,
    { maxKvTokens: 1024, maxContextLength: 1024, maxRunningRequests: 2 },
  ]);
  for (const { params, metrics, source } of cases) {
    expect([source, metrics.input_tokens.value]).toEqual(["measured", params.isl * params.concurrency]);
    expect(Math.round(metrics.cached_share.value)).toBe(params.sweep === "decode" ? 1 : 0);
  }
  const { sizing } = await sizeDeployment({
    workDir,
    requestRate: 0.001,
    isl: 200,
    osl: 16,
    ttftMs: 1e5,
    itlMs: 1e4,
  });
  expect([sizing.profileSource, sizing.colocated.replicas]).toEqual(["measured", 1]);
});

test("llama-server's three slots are found when it is taken to have more", { timeout: 300_000 }, async () => {
  const server = await launchServer({
    engine: "llama-server",
    command: [llamaServer],
    model: tinyModel,
    args: ["--threads", "1", "--parallel", "3", "--ctx-size", "6144"],
  });
  onTestFinished(() => server.stop());
  const result = await runProfile({
    baseUrl: server.baseUrl,
    workDir: scratchFolder(),
    osl: 128,
    interpolationGranularity: 3,
    maxContextLength: 500,
    maxKvTokens: 6144,
    maxRunningRequests: 12,
  });
  expect([result.error, result.profile]).toMatchObject([
    undefined,
    { maxRunningRequests: 3, foundRunningLimit: true },
  ]);
  expect(rowsOf(result)).toEqual({ 100: [1, 2, 3], 224: [1, 2, 3], 348: [1, 2, 3] });
});
