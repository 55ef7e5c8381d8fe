import { normalAt, streamKey } from "@llmkit/core";
import { gateOutcome } from "@llmkit/results";
import { describe, expect, test } from "vitest";
import { documentWith } from "../../../test/documents.js";
import { runAb } from "./index.js";

/** Two sides on one drifting machine, with 2% noise. */
function sides(slowdown, order = []) {
  const side =
    (name, factor) =>
    async ({ pair }) => {
      order.push(`${name} ${pair}`);
      const noise = 0.02 * normalAt(streamKey(7), order.length);
      return documentWith({ time_ms: [100 * factor * Math.exp(0.2 * pair + noise)] });
    };
  return { base: side("base", 1), new: side("new", slowdown), seed: 1 };
}

describe("it stops once it can tell", () => {
  test.each([
    [1.2, "worse"],
    [1, "same"],
    [0.8, "better"],
  ])("%f times the time is %s", async (slowdown, verdict) => {
    const { comparison, ab, error } = await runAb(sides(slowdown));
    expect([comparison.verdict, ab.stoppedBy, error]).toEqual([verdict, "verdict", undefined]);
    expect(ab.pairs.length).toBeLessThan(20);
    const { low, high } = comparison.cases[0].metrics[0];
    expect(low < slowdown - 1 && slowdown - 1 < high).toBe(true);
  });

  test("or says how many pairs it would take", async () => {
    const { comparison, ab } = await runAb({ ...sides(1), tolerance: 0.015, maxPairs: 5 });
    expect([comparison.verdict, ab.stoppedBy, ab.pairs.length]).toEqual(["cannot-tell", "max-pairs", 5]);
    expect(comparison.cases[0].metrics[0].repeatsNeeded).toBeGreaterThan(5);
  });

  test("a new failure needs no second pair", async () => {
    const failing = (count) => async () => documentWith({ time_ms: [1], failed_requests: [count] });
    const { comparison, ab } = await runAb({ base: failing(0), new: failing(1) });
    expect([comparison.verdict, ab.pairs.length]).toEqual(["worse", 1]);
  });
});

test("the order is balanced, follows the seed, and is recorded; warm-ups do not count", async () => {
  const orderOf = async (seed) => {
    const order = [];
    const { ab, comparison } = await runAb({
      ...sides(1, order),
      seed,
      warmup: 2,
      maxPairs: 12,
      tolerance: 0,
      confidence: 0.9999,
    });
    expect(order.filter((run) => run.endsWith(" 0"))).toHaveLength(4);
    expect(comparison.cases[0].metrics[0].repeats.new).toBe(12);
    expect(order.slice(4).filter((_, at) => at % 2 === 0)).toEqual(
      ab.pairs.map(({ first }, at) => `${first} ${at + 1}`),
    );
    return ab.pairs.map(({ first }) => first[0]).join("");
  };
  const orders = [await orderOf(1), await orderOf(1), await orderOf(2)];
  for (const order of orders) expect(order).toMatch(/^(bn|nb){6}$/);
  expect([orders[1] === orders[0], orders[2] === orders[0]]).toEqual([true, false]);
});

test("an interrupt keeps the whole pairs", async () => {
  const stop = new AbortController();
  const result = await runAb({
    ...sides(1),
    signal: stop.signal,
    onProgress: ({ pairs }) => pairs === 2 && stop.abort(),
  });
  expect([result.error.code, result.ab.pairs.length]).toEqual(["interrupted", 2]);
  expect(result.comparison.cases[0].metrics[0].runs.new).toHaveLength(2);
});

test("time that runs out before any pair is no pass", async () => {
  const stuck = ({ signal }) =>
    new Promise((_, fail) => signal.addEventListener("abort", () => fail(signal.reason)));
  const alive = setInterval(() => undefined, 1000);
  const { error, ab } = await runAb({ base: stuck, new: stuck, maxTimeMs: 200 }).finally(() =>
    clearInterval(alive),
  );
  expect([error.code, ab.stoppedBy]).toEqual(["too-few-pairs", "max-time"]);
});

test("too few pairs for the confidence leave the gate unchecked", async () => {
  const { comparison } = await runAb({ ...sides(1), maxPairs: 4, confidence: 0.999 });
  expect(gateOutcome(comparison)).toBe("unchecked");
  expect(comparison.cases[0].metrics[0].repeatsToCheck).toBeGreaterThan(4);
});

test("it goes on while a noisy tail looks much worse, although the main metric is settled", async () => {
  const side =
    (factor) =>
    async ({ pair }) => {
      const tail = 100 * factor ** (pair % 2 === 0 ? 0.4 : 1.6);
      return documentWith({ time_ms: [100], time_p99_ms: [tail] });
    };
  const { comparison, ab } = await runAb({ base: side(1), new: side(1.6) });
  expect(comparison.verdict).toBe("worse");
  expect(ab.pairs.length).toBeGreaterThan(4);
});

test("sides with no case in common are refused after the warm-up", async () => {
  let runs = 0;
  const sized = (size) => async () => documentWith({ rate: [++runs] }, { params: { size } });
  await expect(runAb({ base: sized(1), new: sized(2) })).rejects.toThrow(/size is 1 against 2/);
  expect(runs).toBe(2);
});

test.each([
  [{ maxPairs: 3 }, /maxPairs must be a whole number from 4/],
  [{ warmup: -1 }, /warmup/],
  [{ tolerance: 5 }, /tolerance/],
  [{ new: " " }, /new command is empty/],
])("%o is refused", async (options, message) => {
  await expect(runAb({ ...sides(1), ...options })).rejects.toThrow(message);
});
