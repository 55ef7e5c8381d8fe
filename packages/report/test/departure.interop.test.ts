// The history's rates of false alarms and of catches, which docs/report.md quotes.
import { describe, expect, test } from "vitest";
import { alarmRate, normal, twoSpeeds } from "./alarm-rate.js";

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
