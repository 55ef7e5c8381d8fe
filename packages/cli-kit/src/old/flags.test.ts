import { expect, test } from "vitest";
import { integer, listOf, seconds, size } from "./flags.js";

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

test.each([
  [["4096", "4k", "4K", " 4 KiB ", "4kib", "4Ki", "4096B", "4_096"], 4096],
  [["1.5 GiB", "1.5g", "1536M"], 1.5 * 2 ** 30],
  [["1.5 GB", "1500mb"], 1.5e9],
  [["1TiB"], 2 ** 40],
  [["", "M", "1.5", "-1", "16 Mbit", "1e3", "0x10", "1,5G", "999999P"], undefined],
])("the sizes %j are %j bytes", (texts, bytes) => {
  expect(texts.map(size.parse)).toEqual(texts.map(() => bytes));
});
