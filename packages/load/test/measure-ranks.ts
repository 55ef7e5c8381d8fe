// Runs a serving benchmark as several ranks against one simulator, and merges their results.
import { mergeResults } from "@llmkit/results";
import { startSimulator } from "@llmkit/simulator";
import { onTestFinished } from "vitest";
import { asRanks } from "../../../test/ranks.js";
import type { ServingBenchmarkOptions } from "../src/benchmark/options.js";
import { runServingBenchmark } from "../src/benchmark/run.js";
import type { RequestRecord } from "../src/metrics/record.js";

export async function measure(size: number, options: ServingBenchmarkOptions, simulated: object = {}) {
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
