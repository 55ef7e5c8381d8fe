import { expect, test } from "vitest";
import { firstDifference } from "./first-token.js";

/** `|` parts the pieces, and each `+` in one stands for one more token. */
function output(marked) {
  const pieces = marked
    .split("|")
    .filter(Boolean)
    .map((piece) => ({ text: piece.replaceAll("+", ""), tokens: piece.split("+").length }));
  return { text: pieces.map(({ text }) => text).join(""), pieces };
}

test.each([
  ["a| b| c", "a| b| d", 'token 3 is the first that differs: " c" became " d", after "a b"'],
  ["a| b", "x| b", 'token 1 is the first that differs: "a" became "x"'],
  ["a| car|s", "a| cart", 'token 2 is the first that differs: " car" became " cart", after "a"'],
  ["a| b", "a", 'token 2 is the first that differs: " b" became the end, after "a"'],
  ["", "a", 'token 1 is the first that differs: the end became "a"'],
  ["a| b+ c", "a| b+ d", 'one of tokens 2 to 3 is the first that differs: " b c" became " b d", after "a"'],
  ["a| b+ c", "a| b| d", 'token 3 is the first that differs: " c" became " d", after "a b"'],
  ["a| b| c", "a| b+ d", 'token 3 is the first that differs: " c" became " d", after "a b"'],
  ["a+ b| c", "a| b+ d", 'token 3 is the first that differs: " c" became " d", after "a b"'],
])("%j against %j", (recorded, now, expected) => {
  expect(firstDifference(output(recorded), output(now))).toBe(expected);
});

test("without tokens it counts characters", () => {
  expect(firstDifference({ text: "abc", pieces: [] }, output("ab|d"))).toBe(
    "character 3 is the first that differs",
  );
});
