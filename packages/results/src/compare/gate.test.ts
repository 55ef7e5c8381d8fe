import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf, documentWith } from "../../../../test/documents.js";
import { changeBetween, compareResults, gateOutcome } from "../index.js";

const around = (centre, spread = 0.01) => [-1, 0, 1].map((step) => centre * Math.exp(step * spread));
const compare = (base, next, options?) =>
  compareResults(documentWith(base), documentWith(next), options).comparison;
const outcomes = (comparison) => [gateOutcome(comparison), gateOutcome(comparison, { strict: true })];
const codes = ({ unchecked }) => unchecked.map(({ code }) => code);

describe("an open verdict", () => {
  test.each([
    ["rate", 100, 0.05, "passed"],
    ["rate", 100, 0.2, "unchecked"],
    ["time_ms", 100, 0.05, "passed"],
    ["time_ms", 100, 0.2, "unchecked"],
    // Only the worse end of the interval matters.
    ["time_ms", 70, 0.2, "passed"],
    ["rate", 140, 0.2, "passed"],
  ])("on %s at %i with noise %f is %s by default", (name, centre, noise, outcome) => {
    const comparison = compare({ [name]: around(100, noise) }, { [name]: around(centre, noise) });
    expect([comparison.verdict, ...outcomes(comparison)]).toEqual(["cannot-tell", outcome, "unchecked"]);
  });

  test("is checked by the repeats that it asks for", () => {
    const noisy = { time_ms: around(100, 0.2) };
    const { repeatsToCheck } = compare(noisy, noisy).cases[0].metrics[0];
    const more = { time_ms: Array.from({ length: repeatsToCheck }, (_, at) => noisy.time_ms[at % 3]) };
    expect(gateOutcome(compare(more, more))).toBe("passed");
  });

  test("need not rule out what the tolerance allows", () => {
    const noisy = { time_ms: around(100, 0.15) };
    const others = { a: around(1), b: around(1) };
    const sides = [noisy, noisy].map((side) => ({ ...side, ...others }));
    expect([0.05, 0.5].map((tolerance) => gateOutcome(compare(...sides, { tolerance })))).toEqual([
      "unchecked",
      "passed",
    ]);
  });

  test("is no harder to check in a long sweep", () => {
    const sweep = () =>
      documentOf(
        Array.from({ length: 50 }, (_, size) => caseWith({ rate: around(100, 0.05) }, { params: { size } })),
      );
    expect(gateOutcome(compareResults(sweep(), sweep()).comparison)).toBe("passed");
  });
});

describe("nothing is checked", () => {
  const sized = (size, runs = { rate: around(100) }) => caseWith(runs, { params: { size } });
  const stopped = (code) => ({ error: { code, message: "stopped" } });

  test.each([
    ["case-missing", documentOf([sized(1), sized(2)]), documentOf(sized(1))],
    ["no-baseline", documentOf(sized(1)), documentOf([sized(1), sized(2)])],
    [
      "metric-missing",
      documentOf(sized(1, { rate: around(1), a_ms: around(1) })),
      documentOf(sized(1, { rate: around(1) })),
    ],
    ["nothing-compared", documentWith({ completed: [1] }), documentWith({ completed: [1] })],
    ["stopped-early", documentOf(sized(1)), documentOf(sized(1), stopped("interrupted"))],
    ["stopped-early", documentOf([], stopped("unreachable")), documentOf(sized(1))],
    ["incomplete", documentOf(sized(1)), documentOf({ ...sized(1), complete: false })],
    ["not-ruled-out", documentWith({ rate: [100] }), documentWith({ rate: [51] })],
  ])("under %s", (code, base, next) => {
    const { comparison } = compareResults(base, next);
    expect([gateOutcome(comparison), codes(comparison)[0]]).toEqual(["unchecked", code]);
  });

  test("but two searches may try different rates", () => {
    const trial = (size) => ({ ...sized(size), settings: { limitsMet: true } });
    const { comparison } = compareResults(documentOf([trial(8), sized(0)]), documentOf([trial(9), sized(0)]));
    expect(gateOutcome(comparison)).toBe("passed");
  });
});

describe("a server that is broken on both sides", () => {
  const failing = (failed) => ({
    rate: around(100),
    completed: Array(3).fill(10 - failed),
    failed_requests: Array(3).fill(failed),
  });

  test.each([
    [10, "failed"],
    [8, "unchecked"],
    [1, "passed"],
  ])("with %i of 10 requests failing is %s", (failed, outcome) => {
    expect(gateOutcome(compare(failing(failed), failing(failed)))).toBe(outcome);
  });

  test("fails when neither run could start", () => {
    const dead = () => documentOf([], { error: { code: "unreachable", message: "refused" } });
    expect(gateOutcome(compareResults(dead(), dead()).comparison)).toBe("failed");
  });
});

describe("tails and goodput", () => {
  const run = (metrics, requests = 30) => ({
    ttft_p50_ms: around(400),
    completed: Array(3).fill(requests),
    ...metrics,
  });

  test.each([
    ["ttft_p90_ms", 404, 1305],
    ["tpot_p99_ms", 5, 50],
    ["read_latency_p99_ms", 1, 2],
    ["goodput_share", 1, 0.67],
    ["reported_goodput_per_s", 10, 5],
  ])("%s from %f to %f is worse beside an equal median", (name, base, next) => {
    const comparison = compare(run({ [name]: around(base) }), run({ [name]: around(next) }));
    expect(comparison.verdict).toBe("worse");
    expect(comparison.cases[0].metrics[1]).toMatchObject({ name, primary: true, verdict: "worse" });
  });

  test.each([
    ["ttft_p99_ms", 30, 500, ["passed", "passed"]],
    ["ttft_p90_ms", 30, 500, ["passed", "passed"]],
    ["ttft_p90_ms", 1000, 500, ["unchecked", "unchecked"]],
    ["ttft_p99_ms", 30, 750, ["passed", "unchecked"]],
    ["ttft_p99_ms", 30, 1100, ["unchecked", "unchecked"]],
  ])("a noisy %s of %i requests, from 500 to %i, is %o", (name, requests, next, expected) => {
    const sides = [500, next].map((centre) => run({ [name]: around(centre, 0.4) }, requests));
    expect(outcomes(compare(...sides))).toEqual(expected);
  });

  test("a tail that is named decides in full", () => {
    const noisy = run({ ttft_p99_ms: around(500, 0.4) });
    expect(gateOutcome(compare(noisy, noisy, { metrics: ["ttft_p99_ms"] }))).toBe("unchecked");
  });

  test("goodput under other limits is left out", () => {
    const side = (share, ttftMs) =>
      documentWith(run({ goodput_share: around(share, 0) }), { settings: { limits: { ttftMs } } });
    const { comparison, warnings } = compareResults(side(1, 1000), side(0.5, 400));
    expect([comparison.verdict, warnings[0].code]).toEqual(["same", "limits-differ"]);
  });

  test("the whole reply's time decides where there is no TPOT", () => {
    const side = (ms) => {
      const document = documentWith({ rate: around(10), e2e_p50_ms: around(ms) });
      delete document.cases[0].metrics.e2e_p50_ms.primary;
      return document;
    };
    expect(compareResults(side(100), side(300)).comparison.verdict).toBe("worse");
  });
});

test("a quantity that is never negative falls by at most 100%", () => {
  const values = fc.array(fc.oneof(fc.constant(0), fc.double({ min: 0.001, max: 1000, noNaN: true })), {
    minLength: 2,
    maxLength: 4,
  });
  fc.assert(
    fc.property(values, values, (base, next) => {
      const { low = 0, worstCase = 0 } = compare({ rate: base }, { rate: next }).cases[0].metrics[0];
      expect(Math.min(low, worstCase)).toBeGreaterThanOrEqual(-1);
    }),
  );
  expect(compare({ tpot_ms: [0, 4, 5] }, { tpot_ms: [0, 9, 8] }).cases[0].metrics[0].low).toBe(-1);
});

test("the change between two runs is the comparison's own", () => {
  const base = documentWith({ rate: [10, 20, 90] });
  const next = documentWith({ rate: [12, 14, 15] });
  const [row] = compareResults(base, next).comparison.cases[0].metrics;
  expect(changeBetween(base.cases, next.cases, "rate")).toEqual({
    base: row.base,
    new: row.new,
    change: row.change,
  });
});
