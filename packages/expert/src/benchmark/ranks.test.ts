import { buildCase, mergeResults, type ResultDocument } from "@llmkit/results";
import { expect, onTestFinished, test } from "vitest";
import { asRanks } from "../../../../test/ranks.js";
import type { Answer } from "../client/spread.js";
import { startExpertServer } from "../server/server.js";
import { benchmarkMetrics } from "./metrics.js";
import { runExpertBenchmark } from "./run.js";
import { AnswerTally } from "./tally.js";

const layer = { hiddenSize: 32, intermediateSize: 64, numExperts: 8, numLayers: 2, topK: 2 };

test("every merged figure is what one tally would make of the same answers", async () => {
  const tallies = [new AnswerTally(4, true), new AnswerTally(4, true), new AnswerTally(4)];
  const server = { hiddenSize: 32, intermediateSize: 64, weightBytes: 1000 };
  for (let at = 1; at <= 90; at++) {
    const rank = Number(at % 3 === 0);
    const timing = {
      computeMs: 1 + 3 * rank,
      queueMs: at % 2,
      serializationMs: 0.1,
      passTokens: 4 + 8 * rank,
      passExperts: 1,
    };
    const calls = [{ worker: 0, slots: 4, wireBytes: 100 + at, endedMs: 0, timing, server }];
    const answer = { latencyMs: 6 + (at % 4), serializationMs: 0.2, timing, calls } as Answer;
    for (const tally of [tallies[rank], tallies[2]]) tally.addAnswer(answer, 10 * at);
  }
  const cases = tallies.map((tally) => {
    const measurements = [{ ...tally.figures(0.9), startedAt: new Date(0), durationS: 0.9, complete: true }];
    return buildCase({
      name: "a",
      source: "measured",
      params: {},
      settings: {},
      metrics: benchmarkMetrics,
      measurements,
    }).case;
  });
  const run = {
    tool: "t",
    runId: "r",
    worldSize: 2,
    startedAt: new Date(0).toISOString(),
    environment: {},
    warnings: [],
  };
  const merged = await mergeResults(
    [0, 1].map((rank) => ({ ...run, rank, cases: [cases[rank]] }) as unknown as ResultDocument),
  );
  expect(Object.keys(cases[2].metrics)).toEqual(
    expect.arrayContaining(["gflops", "wire_gb_per_s", "queue_p50_ms"]),
  );
  for (const [name, { value }] of Object.entries(cases[2].metrics)) {
    expect(Math.abs(merged.cases[0].metrics[name].value - value), name).toBeLessThanOrEqual(0.0011 * value);
  }
});

test("clients of one server send between them what one client sends", async () => {
  const server = await startExpertServer({ ...layer, port: 0, computeThreads: 1 });
  onTestFinished(() => server.close());
  const options = {
    mode: "client",
    port: server.port,
    layers: [0, 1],
    batchSize: 3,
    numRequests: 24,
    numThreads: [2, 4],
  } as const;
  const alone = await runExpertBenchmark(options);
  const merged = await mergeResults(await asRanks(2, (ranks) => runExpertBenchmark({ ...options, ranks })));
  expect(merged.cases.map(({ name, params }) => [name, params])).toEqual(
    alone.cases.map(({ name, params }) => [name, params]),
  );
  for (const name of [
    "completed",
    "verified_requests",
    "total_tokens",
    "peak_concurrency",
    "active_experts",
    "worker_imbalance",
  ])
    expect(merged.cases[0].metrics[name].value, name).toBeCloseTo(alone.cases[0].metrics[name].value, 9);
  const tokensOf = ({ cases }: ResultDocument) => {
    const tokens = Array(16).fill(0);
    for (const row of cases[0].tables?.experts ?? []) {
      tokens[8 * Number(row.layer) + Number(row.expert)] += row.tokens;
    }
    return tokens;
  };
  expect(tokensOf(merged)).toEqual(tokensOf(alone));
  const { latency_mean_ms } = merged.cases[0].metrics;
  expect(merged.cases[1].metrics.remote_decode_step_ms.value).toBeCloseTo(2 * latency_mean_ms.value, 9);
  expect(merged.warnings.map(({ code }) => code)).not.toContain("not-merged");
});

test.each([
  [{ numThreads: 3 }, "numThreads must be a multiple of the 2 ranks, got 3"],
  [{ numRequests: 1 }, "numRequests must be at least the 2 ranks, got 1"],
])("refuses %j, which cannot be split", async (options, message) => {
  await expect(asRanks(2, (ranks) => runExpertBenchmark({ ...layer, ...options, ranks }))).rejects.toThrow(
    message,
  );
});
