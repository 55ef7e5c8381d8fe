import { expect, test } from "vitest";
import { holdsAnswer } from "./known-answers.js";

test.each([
  ["It is **PARIS**.", "Paris", true],
  ["2 + 2 = 4.", "4", true],
  ["About 1,000 km", "1000", true],
  ["首都は東京です", "東京", true],
  ["New\nYork", "new york", true],
  ["<think>Lyon?</think>Paris", "Paris", true],
  ["14", "4", false],
  ["4.5", "4", false],
  ["-4", "4", false],
  ["Because", "Au", false],
  ["<think>Paris?</think>Lyon", "Paris", false],
  ["<think>Paris, or", "Paris", false],
  ["", "Paris", false],
])("%j holds %j: %s", (reply, answer, expected) => {
  expect(holdsAnswer(reply, answer)).toBe(expected);
});
