// A smaller form of the benchmark suite `tune-serving-study`, on scenarios of its own.
import { percentile } from "@llmkit/stats";
import { expect, test } from "vitest";
import { drawScenario, SHAPES } from "./scenarios.js";
import { answerOf, isNearBest, searchOnPaper } from "./study.js";

const seeds = Array.from({ length: 20 * SHAPES.length }, (_, index) => 50_000 + index);

test("the answer is near the best nine times in ten, in a third of the grid's launches", async () => {
  const shares = [];
  let right = 0;
  for (const seed of seeds) {
    const scenario = drawScenario(seed);
    const found = await searchOnPaper(scenario, seed);
    shares.push(found.trials.length / scenario.space.size);
    if (isNearBest(scenario, answerOf(found))) right++;
  }
  expect(right / seeds.length).toBeGreaterThanOrEqual(0.9);
  expect(percentile(shares, 50)).toBeLessThanOrEqual(1 / 3);
});

test("where no flag matters, at most one search in twenty claims a gain", async () => {
  const verdicts = [];
  for (const seed of seeds) verdicts.push((await searchOnPaper(drawScenario(seed, true), seed)).verdict);
  expect(verdicts.filter((verdict) => verdict !== "no-better").length).toBeLessThanOrEqual(
    0.05 * seeds.length,
  );
});
