import { normalAt, streamKey } from "@llmkit/core";
import { expect, test } from "vitest";
import { answerOf, searchOnPaper } from "../../../test/study.js";
import { frontierOf } from "../result/result.js";
import { Space } from "../space/space.js";
import { measureLoads } from "../trial/measure.js";
import { confirmationOf, isBetter, pairsWanted } from "./confirm.js";
import { judged } from "./judge.js";

const limits = { ttftMs: 100, tpotMs: 10 };
const axis = (size, more) => ({
  size,
  numbers: Array.from({ length: size }, (_, index) => index + 1),
  ...more,
});

/** `scoreAt` gets a set's position, or null for the defaults. It gives a score, a whole reading, or nothing for no memory. */
function scenarioOf(dimensions, scoreAt) {
  const space = new Space(dimensions);
  const read = (set) => {
    const reading = scoreAt(set === null ? null : space.positions[set]);
    return typeof reading === "number" ? { score: reading } : reading;
  };
  return { space, limits, read };
}

const hill = scenarioOf([axis(8), axis(6)], (at) =>
  at ? 100 - 3 * (at[0] - 5) ** 2 - 4 * (at[1] - 1) ** 2 + 40 : 70,
);
const positionsOf = ({ space }, trials) =>
  trials.map(({ set }) => (set === null ? null : space.positions[set]));

test("finds the top of a hill, cuts poor sets short, and confirms in balanced pairs", async () => {
  const found = await searchOnPaper(hill, 1, { noise: 0.005 });
  expect([found.verdict, hill.space.positions[found.best]]).toEqual(["better", [5, 1]]);
  expect(found.trials.some(({ isShort }) => isShort)).toBe(true);
  expect(found.confirmation.pairs.map(({ first }) => first).sort()).toEqual([
    "best",
    "best",
    "defaults",
    "defaults",
  ]);
  expect(found.confirmation.gain.low).toBeLessThan(1);
  expect(found.confirmation.gain.high).toBeGreaterThan(1);
});

test("the search's own figures have no part in the gain", async () => {
  const first = await searchOnPaper(hill, 1);
  const inflate = (trial) =>
    trial.phase === "search" && trial.set === first.best ? { ...trial, score: 1e6 } : trial;
  const again = await searchOnPaper(hill, 1, { trials: first.trials.map(inflate) });
  expect(again.confirmation).toEqual(first.confirmation);
});

test("the flag of the limit that a trial names is raised next", async () => {
  const throttled = scenarioOf([axis(5), axis(9, { raises: "running" })], (at) => ({
    score: 10 * (1 + (at?.[1] ?? 0)),
    limit: { kind: "running" },
  }));
  const { trials } = await searchOnPaper(throttled, 1, { noise: 0 });
  expect(positionsOf(throttled, trials.slice(0, 4))).toEqual([null, [2, 6], [2, 7], [2, 8]]);
});

test("no set is launched that is larger than one that ran out of memory", async () => {
  const cramped = scenarioOf([axis(8), axis(8)], (at) =>
    at && at[0] + at[1] > 8 ? undefined : 50 + 5 * (at ? at[0] + at[1] : 0),
  );
  const { trials, standings, best } = await searchOnPaper(cramped, 1, { noise: 0 });
  for (const [index, { set, outcome }] of trials.entries()) {
    if (outcome !== "gpu-oom") continue;
    expect(
      trials
        .slice(index + 1)
        .filter((later) => later.set !== null && cramped.space.isAtLeast(later.set, set)),
    ).toEqual([]);
  }
  expect(standings.pruned.size).toBeGreaterThan(0);
  expect(cramped.read(best).score).toBe(90);
});

test("with a goodput of 0 nearly everywhere, the search follows the tails to the one set that has some", async () => {
  const strict = scenarioOf([axis(8), axis(8)], (at) => {
    const distance = at ? Math.abs(at[0] - 6) + Math.abs(at[1] - 1) : 9;
    return { score: distance === 0 ? 10 : 0, figures: { requestsPerS: 10, ttftP99Ms: 100 + 20 * distance } };
  });
  const { best, verdict, confirmation } = await searchOnPaper(strict, 1);
  expect([verdict, strict.space.positions[best]]).toEqual(["better", [6, 1]]);
  expect(confirmation.gain).toBeUndefined();
  expect(confirmation.difference.low).toBeGreaterThan(9);
});

test("where nothing meets the limits there is no answer, and no launch is spent on a confirmation", async () => {
  const { verdict, trials } = await searchOnPaper(
    scenarioOf([axis(6)], () => 0),
    1,
  );
  expect([verdict, trials.filter(({ phase }) => phase === "confirmation")]).toEqual([undefined, []]);
});

test("defaults that do not start leave the best set as the answer, with no gain", async () => {
  const found = await searchOnPaper(
    scenarioOf([axis(4)], (at) => (at ? 10 * (at[0] + 1) : undefined)),
    1,
  );
  expect([found.verdict, found.best, found.confirmation]).toEqual(["defaults-failed", 3, undefined]);
});

test("defaults that beat every set are the answer", async () => {
  const found = await searchOnPaper(
    scenarioOf([axis(4)], (at) => (at ? 10 : 20)),
    1,
  );
  expect([found.verdict, answerOf(found)]).toEqual(["no-better", null]);
  expect(found.confirmation.gain.high).toBeLessThan(0);
});

test("a set that fails in its confirmation gives way to the next best", async () => {
  const rising = scenarioOf([axis(3)], (at) => (at ? 20 + 3 * at[0] : 10));
  const { trials } = await searchOnPaper(rising, 1, { noise: 0 });
  const searched = trials.filter(({ phase }) => phase === "search");
  const failure = {
    number: searched.length + 1,
    set: 2,
    phase: "confirmation",
    pair: 1,
    outcome: "request-failed",
  };
  const found = await searchOnPaper(rising, 1, { trials: [...searched, failure] });
  expect([found.verdict, found.best]).toEqual(["better", 1]);
});

test.each([
  ["search", 1, 2],
  ["search", 2, 1],
  ["confirmation", 1, 2],
  ["confirmation", 2, 1],
])("if the best set's replies bunch in the %s %d times in a row, set %d wins", async (phase, times, best) => {
  const rising = scenarioOf([axis(3)], (at) => (at ? 20 + 3 * at[0] : 10));
  const { trials } = await searchOnPaper(rising, 1, { noise: 0 });
  const firstTry = trials.findIndex((trial) => trial.set === 2 && trial.phase === phase);
  const bunched = Array.from({ length: times }, (_, index) => ({
    number: firstTry + index + 1,
    set: 2,
    phase,
    outcome: "buffered",
  }));
  const found = await searchOnPaper(rising, 1, {
    noise: 0,
    trials: [...trials.slice(0, firstTry), ...bunched],
  });
  expect([found.verdict, found.best]).toEqual(["better", best]);
});

test.each([6, 7, 9, 12, 17])("%d launches are never passed, and hold a confirmation", async (maxLaunches) => {
  const { trials, confirmation, stoppedBy } = await searchOnPaper(hill, 1, { maxLaunches });
  expect(trials.length).toBeLessThanOrEqual(maxLaunches);
  expect([stoppedBy, confirmation.pairs.length >= 2]).toEqual(["max-launches", true]);
});

test.each([8, 11, 16])("%d seconds are never passed, and hold a confirmation", async (seconds) => {
  const { trials, confirmation, stoppedBy } = await searchOnPaper(hill, 1, { maxTimeMs: 1000 * seconds });
  expect(trials.length).toBeLessThanOrEqual(seconds);
  expect([stoppedBy, confirmation.pairs.length >= 2]).toEqual(["max-time", true]);
});

test("a run that stopped after any trial resumes to the same answer, and drops only half a pair", async () => {
  const whole = await searchOnPaper(hill, 2);
  for (let kept = 1; kept <= whole.trials.length; kept++) {
    const resumed = await searchOnPaper(hill, 2, { trials: whole.trials.slice(0, kept) });
    const halfPair = whole.trials.slice(0, kept).filter(({ pair }) => pair).length % 2;
    expect([resumed.best, resumed.trials.length]).toEqual([whole.best, whole.trials.length + halfPair]);
    for (const { best, defaults } of resumed.confirmation.pairs) expect(Math.abs(best - defaults)).toBe(1);
  }
});

const pairOf = (best, defaults) => ({ best: { number: 1, ...best }, defaults: { number: 2, ...defaults } });

test.each([0, 0.05])(
  "the interval holds a true gain of %d 95 times in 100, wherever the pairs stop",
  (gain) => {
    const looks = { first: 4, last: 8 };
    const runs = 4000;
    let covered = 0;
    for (let run = 0; run < runs; run++) {
      const noisy = (score, index) => ({ score: score * (1 + 0.03 * normalAt(streamKey(run), index)) });
      const pairs = Array.from({ length: 8 }, (_, pair) =>
        pairOf(noisy(1 + gain, 2 * pair), noisy(1, 2 * pair + 1)),
      );
      const { low, high } = confirmationOf(pairs.slice(0, pairsWanted(pairs, looks)), looks).gain;
      if (low <= gain && gain <= high) covered++;
    }
    expect(covered / runs).toBeGreaterThan(0.95);
    expect(covered / runs).toBeLessThan(0.99);
  },
);

test.each([
  ["one step of a search for the rate", { score: 104, maxScore: 108 }, { score: 100, maxScore: 104 }, false],
  ["three such steps", { score: 112, maxScore: 117 }, { score: 100, maxScore: 104 }, true],
  ["a steady hair", { score: 100.1 }, { score: 100 }, false],
])("%s is a gain: %#", (_, best, defaults, expected) => {
  const pairs = Array(4).fill(pairOf(best, defaults));
  expect(isBetter(confirmationOf(pairs, { first: 4, last: 4 }))).toBe(expected);
});

test.each([
  [0.95, ["short", "full"]],
  [0.5, ["short"]],
])(
  "in a search for the rate, a short load of 20 with a good share of %d runs %j",
  async (goodputShare, expected) => {
    const lengths = [];
    await measureLoads({
      limits: { ...limits, percentile: 99 },
      startRate: 10,
      rival: { score: 10, merit: 10, shortMerit: 7 },
      isFlawed: () => false,
      async runLoad(length) {
        lengths.push(length);
        return { score: 1, figures: { completed: 20, failedRequests: 0, goodputShare } };
      },
    });
    expect(lengths).toEqual(expected);
  },
);

/** 100 replies, of which `cut` have half their length. */
const replies = (cut, mustBeWhole) => ({
  count: 100,
  sum: 100 - cut / 2,
  sumOfSquares: 100 - 0.75 * cut,
  mustBeWhole,
});

test.each([
  [{ replies: replies(0, true) }, { replies: replies(1, true) }, ["passed", "short-replies"]],
  [{ replies: replies(30, true) }, { replies: replies(0, true) }, ["short-replies", "passed"]],
  [{ replies: replies(0, false) }, { replies: replies(1, false) }, ["passed", "passed"]],
  [{ replies: replies(30, false) }, { replies: replies(40, false) }, ["passed", "passed"]],
  [{ replies: replies(30, false) }, { replies: replies(70, false) }, ["passed", "short-replies"]],
  [{ rightAnswers: [0, 1] }, { rightAnswers: [0, 2, 3] }, ["passed", "wrong-answers"]],
  [{ rightAnswers: [0] }, { rightAnswers: [0, 1] }, ["passed", "passed"]],
])("a flag set is held to the defaults' replies and answers: %#", (defaults, candidate, outcomes) => {
  const passed = { phase: "search", outcome: "passed", score: 1 };
  const trials = judged([
    { ...passed, set: null, ...defaults },
    { ...passed, set: 0, ...candidate },
  ]);
  expect(trials.map(({ outcome }) => outcome)).toEqual(outcomes);
});

test("the frontier has the full trials that none beats on both figures", () => {
  const trial = (number, ttftP99Ms, outputTokensPerS, score) => ({
    number,
    score,
    figures: { ttftP99Ms, outputTokensPerS },
  });
  const trials = [
    trial(1, 30, 300, 1),
    trial(2, 10, 100, 1),
    trial(3, 20, 90, 1),
    trial(4, 5, 999),
    trial(5, 30, 200, 0),
  ];
  expect(frontierOf(trials, "ttftP99Ms")).toEqual([2, 1]);
});
