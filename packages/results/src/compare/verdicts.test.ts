import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf, documentWith } from "../../../../test/documents.js";
import { compareResults, formatResult } from "../index.js";

const around = (centre, spread = 0.01) => [-2, -1, 0, 1, 2].map((step) => centre * Math.exp(step * spread));
const compare = (base, next, options?) =>
  compareResults(documentWith(base), documentWith(next), options).comparison;
const rowOf = (...args) => compare(...args).cases[0].metrics[0];

describe("a metric's verdict", () => {
  test.each([
    ["rate", 100, 80, "worse"],
    ["rate", 100, 120, "better"],
    ["time_ms", 100, 80, "better"],
    ["time_ms", 100, 120, "worse"],
    ["rate", 100, 101, "same"],
    ["rate", 100, 96, "cannot-tell"],
  ])("%s from %i to %i is %s", (name, base, next, verdict) => {
    const comparison = compare({ [name]: around(base) }, { [name]: around(next) });
    expect(comparison.verdict).toBe(verdict);
    expect(comparison.cases[0].metrics[0].change).toBeCloseTo(next / base - 1, 12);
  });

  test("the interval is Welch's, on log ratios", () => {
    // Each side's standard error is 0.01 / √2, and t at 8 degrees of freedom is 2.306004.
    const { low, high } = rowOf({ rate: around(100) }, { rate: around(80) });
    expect(low).toBeCloseTo(0.8 * Math.exp(-0.02306004) - 1, 7);
    expect(high).toBeCloseTo(0.8 * Math.exp(0.02306004) - 1, 7);
  });

  test("a large change in large noise is open, until the repeats that it asks for", () => {
    const open = rowOf({ rate: around(100, 0.1) }, { rate: around(85, 0.1) });
    expect(open).toMatchObject({ verdict: "cannot-tell", repeatsNeeded: 16 });
    const more = (centre) => [...around(centre, 0.1), ...around(centre, 0.1), ...around(centre, 0.1), centre];
    expect(rowOf({ rate: more(100) }, { rate: more(85) }).verdict).toBe("worse");
  });

  test("one repeat a side decides nothing, however many requests it had", () => {
    const row = rowOf({ rate: [100], completed: [1e6] }, { rate: [10], completed: [1e6] });
    expect(row).toMatchObject({ verdict: "cannot-tell", change: -0.9, repeatsNeeded: 3 });
    expect(row.low).toBeUndefined();
  });

  test("an exact metric needs no repeats", () => {
    const [base, next] = [60, 50].map((count) => documentWith({ experts: [count] }));
    for (const each of [base, next]) each.cases[0].metrics.experts.exact = true;
    expect(compareResults(base, next).comparison.verdict).toBe("worse");
  });

  test("values of 0 or less are compared by their difference", () => {
    expect(rowOf({ rate: around(100) }, { rate: [0, 0, 0] })).toMatchObject({ verdict: "worse", change: -1 });
    expect(rowOf({ wait_ms: [0, 0, 0] }, { wait_ms: [0, 0, 0] }).verdict).toBe("same");
    const fromZero = rowOf({ wait_ms: [0, 0, 0] }, { wait_ms: around(5) });
    expect([fromZero.verdict, fromZero.change]).toEqual(["worse", undefined]);
  });

  test("the tolerance moves the verdict", () => {
    const verdicts = [0.01, 0.15].map(
      (tolerance) => compare({ rate: around(100) }, { rate: around(92) }, { tolerance }).verdict,
    );
    expect(verdicts).toEqual(["worse", "same"]);
  });

  test("a repeat that was cut short is left out", () => {
    const next = documentWith({ rate: [...around(100), 3] }, { complete: false });
    next.cases[0].repeats[5].complete = false;
    const { comparison } = compareResults(documentWith({ rate: around(100) }), next);
    expect(comparison.cases[0].metrics[0]).toMatchObject({ verdict: "same", repeats: { base: 5, new: 5 } });
    expect(comparison.verdict).toBe("cannot-tell");
  });
});

describe("several metrics", () => {
  const doubtful = [{ rate: around(100, 0.03) }, { rate: around(92, 0.03) }];
  const steady = Object.fromEntries(["a", "b", "c", "d"].map((name) => [name, around(1, 0.001)]));

  test("share the risk of a false alarm", () => {
    const alone = rowOf(...doubtful);
    const shared = rowOf(...doubtful.map((side) => ({ ...side, ...steady })));
    expect([alone.verdict, shared.verdict]).toEqual(["worse", "cannot-tell"]);
    expect(shared.pValue).toBeCloseTo(5 * alone.pValue, 12);
    expect(shared.high).toBeGreaterThan(0);
  });

  test("only the chosen ones decide", () => {
    const sides = doubtful.map((side) => ({ ...side, ...steady }));
    expect(compare(...sides, { metrics: ["rate"] }).verdict).toBe("worse");
    expect(compare(...sides, { metrics: ["a"] }).verdict).toBe("same");
  });

  test("a gain hides no loss", () => {
    expect(compare({ a: around(1), b: around(1) }, { a: around(9), b: around(0.8) }).verdict).toBe("worse");
  });
});

describe("several runs a side", () => {
  const runs = (...centres) => centres.map((centre) => documentWith({ rate: around(centre, 0.001) }));

  test("count once each, since a run's repeats share its luck", () => {
    const [row] = compareResults(runs(90, 110), runs(80, 100)).comparison.cases[0].metrics;
    expect(row).toMatchObject({ verdict: "cannot-tell", repeats: { base: 2, new: 2 } });
  });

  test("a copy is no second run", () => {
    const [base, next] = [100, 50].map((rate) => documentWith({ rate: [rate] }));
    expect(compareResults([base, structuredClone(base)], [next, next]).comparison.verdict).toBe(
      "cannot-tell",
    );
  });

  test("ranks are no runs", () => {
    const ranks = [0, 1].map((rank) =>
      documentOf(caseWith({ rate: [rank + 1] }), { runId: "one", rank, worldSize: 2 }),
    );
    expect(() => compareResults(ranks, runs(1))).toThrow(/merge them first/);
  });

  test("pairs cancel the drift that hides a change from unpaired runs", () => {
    const drift = [1, 2, 3, 4, 5, 6];
    const sides = [runs(...drift), runs(...drift.map((level, at) => level * (0.8 + 0.002 * at)))];
    expect(compareResults(...sides).comparison.verdict).toBe("cannot-tell");
    expect(compareResults(...sides, { paired: true }).comparison.verdict).toBe("worse");
  });
});

describe("any values", () => {
  const values = fc.array(fc.oneof(fc.double({ min: -1e12, max: 1e12, noNaN: true }), fc.nat(3)), {
    minLength: 1,
    maxLength: 6,
  });

  test("are the same as themselves", () => {
    fc.assert(
      fc.property(values, values, (rate, failed) => {
        const document = documentWith({
          rate,
          failed_requests: failed.map((value) => Math.floor(Math.abs(value))),
        });
        expect(compareResults(document, structuredClone(document)).comparison.verdict).toBe("same");
      }),
    );
  });

  test("give a document that can be saved, whose verdict agrees with its interval", () => {
    fc.assert(
      fc.property(values, values, (base, next) => {
        const comparison = compare({ rate: base }, { rate: next });
        expect(JSON.parse(formatResult(documentOf([], { comparison }))).comparison.verdict).toBe(
          comparison.verdict,
        );
        const { verdict, low, high } = comparison.cases[0].metrics[0];
        if (verdict === "worse" && high !== undefined) expect(high).toBeLessThan(0);
        if (verdict === "better" && low !== undefined) expect(low).toBeGreaterThan(0);
        if (verdict === "same") expect(Math.max(-low, high)).toBeLessThan(0.0501);
      }),
      { numRuns: 500, seed: 1 },
    );
  });
});
