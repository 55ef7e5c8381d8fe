import { expect, test } from "vitest";
import { shuffle } from "./shuffle.js";

const order = (count, seed, length = count) => Array.from({ length }, (_, i) => shuffle(count, seed)(i));

test.each([1, 2, 3, 4, 5, 17, 256, 257, 5000])("visits each of %i places once", (count) => {
  expect(order(count, 1).sort((a, b) => a - b)).toEqual([...Array(count).keys()]);
});

test("follows the seed, and spreads over the largest file", () => {
  expect(order(999, 1)).toEqual(order(999, 1));
  expect(order(999, 1)).not.toEqual(order(999, 2));
  const sixteenths = order(2 ** 32, 1, 1000).map((place) => Math.floor(place / 2 ** 28));
  expect([...new Set(sixteenths)].sort((a, b) => a - b)).toEqual([...Array(16).keys()]);
});
