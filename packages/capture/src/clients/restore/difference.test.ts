import { expect, test } from "vitest";
import { differenceOf } from "./difference.js";

/** A reply that takes the first token of each position. */
function reply(...positions: Record<string, number>[]) {
  const choices = positions.map((each) => ({
    token: Object.keys(each)[0],
    logprobs: new Map(Object.entries(each)),
  }));
  return { text: choices.map(({ token }) => token).join(""), choices };
}

const sure = { a: -0.01, b: -5 };

test("the same text is no difference, whatever its log-probabilities", () => {
  expect(differenceOf(reply(sure), reply({ a: -0.6, b: -0.9 }), 0)).toEqual({ difference: "none" });
});

test("replies that part at a near tie differ by rounding, whatever follows", () => {
  const before = reply(sure, { x: -1, y: -1.125 }, sure);
  const after = reply(sure, { y: -1, x: -1.25 }, { c: 0, d: -9 });
  expect(differenceOf(before, after, 1)).toEqual({ difference: "rounding", logprob_shift: 0.375 });
  expect(differenceOf(before, after, 0.375).difference).toBe("beyond-rounding");
});

test("a tolerance of 0 rejects even an exact tie", () => {
  expect(differenceOf(reply({ x: -1, y: -1 }), reply({ y: -1, x: -1 }), 0).difference).toBe(
    "beyond-rounding",
  );
});

test("a tie on one side alone is no excuse, and an unlisted token counts as the last listed one", () => {
  expect(differenceOf(reply(sure), reply({ z: -2, a: -2.01 }), 1)).toEqual({
    difference: "beyond-rounding",
    logprob_shift: 5,
  });
});

test.each([
  ["no log-probabilities", { text: "b", choices: [] }],
  ["none for that token, as for a draft", { text: "b", choices: [{ token: "b", logprobs: new Map() }] }],
  ["a reply that goes on", reply(sure, sure)],
])("a change is unexplained with %s", (_, after) => {
  expect(differenceOf(reply(sure), after, 1)).toEqual({ difference: "unexplained" });
});
