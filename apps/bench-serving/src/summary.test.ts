import { runServingBenchmark } from "@llmkit/load";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test } from "vitest";
import { describeProgress } from "./progress.js";
import { caseLines, sweepLines } from "./summary.js";

async function measured(options) {
  const server = await startSimulator({ timing: "batching", maxRunning: 2, decodeBaseMs: 10 });
  onTestFinished(() => server.close());
  const lengths = { randomInputLen: 40, randomOutputLen: 16 };
  return (await runServingBenchmark({ baseUrl: server.url, numPrompts: 8, ...lengths, ...options })).cases;
}

test("the summary gives the server's account, its limit, and the range of the lengths", async () => {
  const [result] = await measured({ randomRangeRatio: 0.5 });
  expect(caseLines(result)).toEqual(
    expect.arrayContaining([
      "Lengths: drawn evenly from 20 to 40 in and 8 to 16 out; --random-range-ratio 1 fixes them",
      expect.stringMatching(/^Server: [\d.]+ running, TTFT [\d.]+ ms, [\d.]+ ms queued, .*0 preempted$/),
      "Limit: requests queued: 2 ran at once, the server's limit; --max-running changes it",
    ]),
  );
});

test("a search's table has the percentile that it judges, and each trial's verdict", async () => {
  const cases = await measured({ maxConcurrency: [1, 2] });
  cases[0].settings.limitsMet = true;
  cases[1].settings.limitsMet = false;
  const [, header, ...rows] = sweepLines(cases, 97);
  expect(header).toMatch(/goodput\/s +TTFT p97 +TPOT p97 +limits +failed$/);
  expect(rows.map((row) => row.split(/ +/).at(-2))).toEqual(["met", "missed"]);
});

test("an unpaced load says so, and shows progress before its first reply has ended", async () => {
  const updates = [];
  const onProgress = (progress) => {
    if (progress.done === 0) updates.push(describeProgress([{ name: "rate=inf" }], progress));
  };
  await measured({ numPrompts: 2, randomOutputLen: 100, randomRangeRatio: 1, onProgress });
  expect(updates[0].step).toContain("2 requests, unpaced");
  expect(updates.at(-1).bar.done).toBeGreaterThan(0);
});
