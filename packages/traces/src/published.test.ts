import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sum } from "@llmkit/core";
import { describe, expect, test } from "vitest";
import { readWhole, reusedBlocks } from "./testing.js";

const folder = fileURLToPath(new URL("../../../../shared/data/traces/", import.meta.url));

// The expected figures were computed apart, in Python.
describe.skipIf(!existsSync(folder))("published traces", () => {
  test.each([
    ["mooncake_conversation.jsonl", "mooncake", 12031, 144793823, 3536999, 105710],
    ["azure_2023_conv.csv", "azure", 1999, 2209141, 423184, 0],
    ["weka_agent_traces.jsonl", "weka", 164, 8232071, 2074000, 119590],
    ["tracelab_example_rounds.jsonl", "tracelab", 19, 514012, 6205051678, 6851],
  ])("%s", async (name, format, count, inputTokens, lastMs, reused) => {
    const { requests, times, ...trace } = await readWhole(join(folder, name));
    expect(trace.format).toBe(format);
    expect(requests).toHaveLength(count);
    expect(sum(requests.map(({ inputLength }) => inputLength))).toBe(inputTokens);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
    expect(times.at(-1)).toBeCloseTo(lastMs, 0);
    expect(sum(reusedBlocks(requests))).toBe(reused);
  });
});
