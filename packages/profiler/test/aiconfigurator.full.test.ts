import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { aiconfiguratorPython, python } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { runProfile } from "../src/index.js";

const profile = (options) =>
  runProfile({
    method: "aiconfigurator",
    python: aiconfiguratorPython,
    model: "Qwen/Qwen3-30B-A3B",
    system: "h200_sxm",
    workDir: scratchFolder(),
    interpolationGranularity: 2,
    prefillGranularity: 3,
    ...options,
  });

test("a point is what aiconfigurator's own command gives for the batch of one rank", async () => {
  const { cases, error } = await profile({
    sweep: "both",
    numGpus: 2,
    attentionDpSize: 2,
    maxRunningRequests: 64,
  });
  const { params, metrics, source } = cases.at(-1);
  const flags = `--model-path Qwen/Qwen3-30B-A3B --system h200_sxm --backend trtllm --estimate-mode static_gen --isl ${params.isl} --osl 500 --batch-size 32 --tp-size 1 --attention-dp-size 2 --moe-tp-size 1 --moe-ep-size 2 --no-color`;
  const printed = execFileSync(
    aiconfiguratorPython.replace(/python$/, "aiconfigurator"),
    ["cli", "estimate", ...flags.split(" ")],
    { encoding: "utf8", stdio: "pipe" },
  );
  const figure = (label) => Number(new RegExp(`${label}: +([\\d,.]+)`).exec(printed)[1].replaceAll(",", ""));
  expect([error, source, params.concurrency, cases.length]).toEqual([undefined, "estimated", 64, 8]);
  expect(metrics.itl_ms.value).toBeCloseTo(figure("TPOT"), 2);
  expect(metrics.tokens_per_s_per_gpu.value).toBeCloseTo(figure("tokens/s/gpu"), 1);
});

test("an unknown system, and a Python without the package, are named", async () => {
  await expect(profile({ system: "h900" })).rejects.toThrow(/aiconfigurator refuses this set-up: .*h900/);
  await expect(profile({ python })).rejects.toThrow(/cannot load aiconfigurator .*pip install/);
});
