import { expect, test } from "vitest";
import { integer, listOf, seconds } from "./flags.js";

test.each([
  ["32", [32]],
  [" 1, 32 ,128,", [1, 32, 128]],
  ["11_008", [11008]],
  ["1,024", undefined],
  ["1,,2", undefined],
  ["", undefined],
  ["1.5", undefined],
  ["0x10", undefined],
  ["4k", undefined],
])("the list %j is %j", (text, values) => {
  expect(listOf(integer).parse(text)).toEqual(values);
});

test("times become milliseconds", () => {
  expect(["5", "0.25s", "0", "5ms", "2m", "-1", "3x"].map(seconds.parse)).toEqual([
    5000,
    250,
    undefined,
    5,
    120_000,
    undefined,
    undefined,
  ]);
});
