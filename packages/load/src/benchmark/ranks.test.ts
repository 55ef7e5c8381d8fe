import { expect, test } from "vitest";
import { measure } from "../../test/measure-ranks.js";

test("ranks share their prefixes", async () => {
  const workload = { gspNumGroups: 1, gspPromptsPerGroup: 2, gspSystemPromptLen: 64, gspOutputLen: 1 };
  const { result } = await measure(2, {
    datasetName: "generated-shared-prefix",
    ...workload,
    requestRate: 2,
  });
  expect(result.metrics.cached_tokens.value).toBe(64);
  expect(result.metrics.cached_share.value).toBeCloseTo(64 / result.metrics.input_tokens.value, 9);
});
