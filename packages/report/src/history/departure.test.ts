import { normalAt, uniformAt } from "@llmkit/core";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf } from "../../../../test/documents.js";
import { shiftCards } from "../cards/shifts.js";
import { summarizeRun } from "../runs.js";
import { testNewest } from "./departure.js";
import { historiesOf } from "./histories.js";
import { trendsOf } from "./trends.js";

const TRIALS = 400;
const METRICS = ["a_ms", "b_ms", "c_ms", "d_ms", "e_ms", "f_ms"];

type Noise = (seed: number, index: number) => number;
const normal =
  (size: number): Noise =>
  (seed, index) =>
    Math.exp(size * normalAt(seed, index));
/** One run in five is 20% slower, as on a shared machine. */
const twoSpeeds: Noise = (seed, index) =>
  normal(0.02)(seed, index) * (uniformAt(~seed, Math.floor(index / METRICS.length)) < 0.2 ? 1.2 : 1);

/** The share of seeded histories whose newest run is called worse. `factor` multiplies its first metric. */
function alarmRate({ runs = 15, noise = normal(0.05), factor = 1 }): number {
  let alarms = 0;
  for (let seed = 0; seed < TRIALS; seed++) {
    const summaries = Array.from({ length: runs }, (_, run) => {
      const values = METRICS.map((name, at) => {
        const scale = run === runs - 1 && at === 0 ? factor : 1;
        return [name, [100 * scale * noise(seed, run * METRICS.length + at)]];
      });
      return summarizeRun(`${run}.json`, documentOf(caseWith(Object.fromEntries(values))));
    });
    const cards = shiftCards(trendsOf(historiesOf(summaries).flat(), summaries));
    if (cards.some(({ card }) => card.tone !== "plain")) alarms++;
  }
  return alarms / TRIALS;
}

describe("steady noise in six metrics", () => {
  test.each([
    [2, 0.05],
    [4, 0.05],
    [15, 0.02],
    [15, 0.05],
    [15, 0.15],
    [40, 0.05],
  ])("over %i runs of %d rarely raises an alarm", (runs, size) => {
    expect(alarmRate({ runs, noise: normal(size) })).toBeLessThanOrEqual(0.02);
  });

  test("of two speeds is learnt as noise", () => {
    expect(alarmRate({ runs: 40, noise: twoSpeeds })).toBeLessThanOrEqual(0.05);
  });
});

test.each([
  [2, 0.05, 0.99],
  [2, 0.1, 0.9],
  [1.4, 0.05, 0.9],
  [1.15, 0.02, 0.9],
])("a factor of %d after 14 runs with noise of %d is caught", (factor, size, rate) => {
  expect(alarmRate({ factor, noise: normal(size) })).toBeGreaterThanOrEqual(rate);
});

describe("the baseline", () => {
  const steady = [100, 101, 99, 100, 102, 98, 100, 101, 99, 100];
  const lastOf = (values: number[]) => testNewest(values.slice(0, -1), values.at(-1));

  test("leaves out the first nights of a regression", () => {
    expect(lastOf([...steady, 200, 201, 199])).toMatchObject({
      baseline: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
      departure: { direction: "up", since: 10 },
    });
  });

  test("leaves out one bad night, which would hide the next", () => {
    expect(lastOf([...steady, 300, 100, 101, 130]).departure).toMatchObject({ direction: "up", since: 13 });
  });

  test("excuses a slow night of a kind that came and went before, but not two in a row", () => {
    const spiky = [...steady, 130, 100, 101, 131, 99, 100];
    expect(lastOf([...spiky, 130]).departure).toBeUndefined();
    expect(lastOf([...spiky, 130, 130]).departure).toMatchObject({ since: 16 });
    expect(lastOf([...spiky, 200]).departure).toMatchObject({ since: 16 });
  });

  test("moves to a level that has lasted ten runs", () => {
    const doubled = steady.map((value) => 2 * value);
    expect(lastOf([...steady, ...doubled]).departure).toBeDefined();
    expect(lastOf([...steady, ...doubled, 200]).departure).toBeUndefined();
  });

  test("recovers from a first run that was cold", () => {
    expect(lastOf([500, ...steady.slice(0, 5)]).departure).toBeUndefined();
    expect(lastOf([500, ...steady.slice(0, 5), 200]).departure.pValue).toBeLessThan(1e-4);
  });

  test("may have no noise at all, or be zero", () => {
    expect(lastOf([100, 100, 100, 100, 97]).departure).toBeUndefined();
    expect(lastOf([100, 100, 100, 100, 0]).departure).toMatchObject({ direction: "down", pValue: 0 });
    expect(lastOf([0, 0, 0, 0, 0]).departure).toBeUndefined();
    expect(lastOf([0, 0, 0, 0, 3]).departure).toMatchObject({ direction: "up", pValue: 0 });
  });
});
