import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { askPython } from "../../../test/peers.js";
import {
  anytimeMean,
  differenceOfMeans,
  meanInterval,
  percentile,
  percentileInterval,
  proportionInterval,
  summarize,
} from "../src/index.js";

const cases = fc.sample(
  fc
    .record({
      values: fc.uniqueArray(
        fc.integer({ min: -1e9, max: 1e9 }).map((n) => n / 997),
        { minLength: 2, maxLength: 400, size: "max" },
      ),
      p: fc.oneof(
        fc.integer({ min: 0, max: 100 }),
        fc.integer({ min: 0, max: 1e6 }).map((n) => n / 1e4),
      ),
      confidence: fc.constantFrom(0.6, 0.9, 0.95, 0.99, 0.999),
      trials: fc.integer({ min: 1, max: 100_000 }),
      share: fc.double({ min: 0, max: 1, noNaN: true }),
    })
    .map((c) => ({ ...c, events: Math.round(c.share * c.trials) })),
  { seed: 1, numRuns: 500 },
);
let answers;

beforeAll(() => {
  answers = askPython(new URL("scipy_answers.py", import.meta.url), cases);
});

test("percentile equals NumPy's to the last bit", () => {
  expect(cases.map((c) => percentile(c.values, c.p))).toEqual(answers.map((a) => a.percentile));
});

test("mean and standard deviation agree with NumPy", () => {
  cases.forEach((c, i) => {
    expect(summarize(c.values).mean).toBeCloseTo(answers[i].mean, 7);
    expect(summarize(c.values).stdDev / answers[i].stdDev).toBeCloseTo(1, 12);
  });
});

test("the interval for a mean agrees with SciPy's t interval", () => {
  cases.forEach((c, i) => {
    const { low, high } = meanInterval(c.values, c);
    const [theirLow, theirHigh] = answers[i].meanInterval;
    expect((low - theirLow) / (theirHigh - theirLow)).toBeCloseTo(0, 7);
    expect((high - theirHigh) / (theirHigh - theirLow)).toBeCloseTo(0, 7);
  });
});

test("the interval for a percentile picks the same samples as SciPy", () => {
  const ours = cases.map((c) => {
    const { low, high } = percentileInterval(c.values, Math.min(99, Math.max(1, c.p)), c);
    return [low, high].map((end) => (Number.isFinite(end) ? end : null));
  });
  expect(ours).toEqual(answers.map((a) => a.percentileInterval));
});

test("the interval for a proportion agrees with SciPy's exact one", () => {
  cases.forEach((c, i) => {
    const { low, high } = proportionInterval(c.events, c.trials, c);
    expect(low).toBeCloseTo(answers[i].proportionInterval[0], 9);
    expect(high).toBeCloseTo(answers[i].proportionInterval[1], 9);
  });
});

test("a difference of means agrees with SciPy's Welch test", () => {
  const long = [...cases.keys()].filter((i) => cases[i].values.length >= 15);
  expect(long.length).toBeGreaterThan(400);
  for (const i of long) {
    const { values } = cases[i];
    const third = Math.floor(values.length / 3);
    const ours = differenceOfMeans(values.slice(0, third), values.slice(third));
    const [pValue, low, high] = answers[i].welch;
    expect(ours.pValue).toBeCloseTo(pValue, 9);
    expect((ours.interval(cases[i]).low - low) / (high - low)).toBeCloseTo(0, 7);
    expect((ours.interval(cases[i]).high - high) / (high - low)).toBeCloseTo(0, 7);
  }
});

test("the anytime p-value is the inverse of the likelihood ratio of t, mixed over effects by SciPy", () => {
  const strong = cases.flatMap(({ values }, i) => {
    const first = values.slice(0, 12).map((value) => value + 6e5);
    expect(anytimeMean(first).pValue / Math.min(1, 1 / answers[i].mixture)).toBeCloseTo(1, 6);
    return answers[i].mixture > 2 ? i : [];
  });
  expect(strong.length).toBeGreaterThan(100);
});
