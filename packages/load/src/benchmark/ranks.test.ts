import { mergeResults } from "@llmkit/results";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test } from "vitest";
import { asRanks } from "../../../../test/ranks.js";
import type { RequestRecord } from "../metrics/record.js";
import type { ServingBenchmarkOptions } from "./options.js";
import { runServingBenchmark } from "./run.js";

async function measure(size: number, options: ServingBenchmarkOptions, simulated: object = {}) {
  const simulator = await startSimulator({ ttftMs: 10, tpotMs: 2, ...simulated });
  onTestFinished(simulator.close);
  const records: RequestRecord[] = [];
  const onRecord = (record: RequestRecord) => void records.push(record);
  const all = { baseUrl: simulator.url, sample: false, onRecord, ...options };
  const documents =
    size === 1
      ? [await runServingBenchmark(all)]
      : await asRanks(size, (ranks) => runServingBenchmark({ ...all, ranks }));
  return { result: (await mergeResults(documents)).cases[0], records, stats: simulator.stats() };
}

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
