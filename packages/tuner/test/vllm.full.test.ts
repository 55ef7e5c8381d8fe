import { expect, test } from "vitest";
import { enginesFolder } from "../../../test/engines.js";
import { moeFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { tuneExperts } from "../src/index.js";

test("the real vLLM takes the tuner's flags, and on a CPU its answer is marked as saying nothing of a GPU", async () => {
  const { tuning, warnings, error } = await tuneExperts({
    engine: "vllm",
    program: `${enginesFolder}/vllm`,
    model: moeFolder,
    workDir: scratchFolder(),
    env: { VLLM_CPU_KVCACHE_SPACE: "1" },
    maxTotalTokens: 2048,
    chunkedPrefillSize: 256,
    maxRunningRequests: 2,
  });
  expect(error).toBeUndefined();
  expect(warnings.map(({ code }) => code)).toEqual(["no-gpu"]);
  expect(tuning.answer).toMatchObject({ max: { value: 0 }, recommended: { value: 0 }, trade: [] });
  expect(tuning.trials[0].figures.poolTokens).toBeGreaterThan(2048);
});
