import { fileURLToPath } from "node:url";
import { launchServer } from "@llmkit/launcher";
import { expect, onTestFinished, test } from "vitest";
import { llamaServer, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { formatReport, runCapture } from "../src/index.js";
import { expectLogprobs, probeRestore } from "./restore.js";

const example = (engine) =>
  fileURLToPath(new URL(`../../../examples/suites/kv-tier-${engine}.yaml`, import.meta.url));

test("llama-server passes with its cache in host memory, and misses without it", async () => {
  const options = {
    suite: example("llama-server"),
    program: llamaServer,
    model: tinyModel,
    workDir: scratchFolder(),
    serverArgs: ["--threads", "1"],
  };
  const recorded = await runCapture(options);
  expect([recorded.verdict, recorded.checked], formatReport(recorded)).toEqual(["passed", 3]);
  // Random weights cannot copy a code.
  expect(recorded.warnings.map(({ code }) => code)).toEqual(["blind-probe"]);

  const report = await runCapture({ ...options, check: true, vars: { "cache-mib": "0" } });
  expect(report.limits.map(({ message }) => message)).toEqual([
    expect.stringMatching(/did not come from the cache: \d{1,2} of \d{4} tokens .* and \d{4} before it/),
  ]);
});

// By default the slots share one pool. A prompt is restored to other cells of it, where its sums round differently.
test("llama-server's default slots pass too", async () => {
  const args = ["--ctx-size", "4096", "--threads", "1"];
  const server = await launchServer({
    engine: "llama-server",
    command: [llamaServer],
    model: tinyModel,
    args,
  });
  onTestFinished(() => server.stop());
  const { report, summary, answers } = await probeRestore(server.baseUrl);
  expect([report.verdict, answers.length, summary.eviction.prompts], formatReport(report)).toEqual([
    "passed",
    32,
    4,
  ]);
  await expectLogprobs(server.baseUrl);
});

test("the example for SGLang runs on the simulator", async () => {
  const report = await runCapture({ suite: example("sglang"), simulate: true, workDir: scratchFolder() });
  expect([report.verdict, report.checked], formatReport(report)).toEqual(["passed", 6]);
});
