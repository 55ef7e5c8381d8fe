import { expect, test } from "vitest";
import { assignments, listOf } from "./collections.js";
import { decimal, duration, integer, size } from "./numbers.js";
import { oneOf, secret } from "./words.js";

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
  expect(listOf(integer({ min: 1 })).parse(text)).toEqual(values);
});

test.each([
  ["1e6", 1e6],
  ["1e+06", 1e6],
  ["2e-05", 2e-5],
  ["0x10", undefined],
  ["", undefined],
])("the number %j is %j", (text, value) => {
  expect(decimal().parse(text)).toBe(value);
});

test.each([
  ["5", 5000],
  ["0.25s", 250],
  ["5ms", 5],
  ["2m", 120_000],
  ["0", undefined],
  ["-1", undefined],
  ["3x", undefined],
  ["25h", undefined],
])("the time %j is %j ms", (text, ms) => {
  expect(duration().parse(text)).toBe(ms);
});

test.each([
  [["4096", "4k", "4K", " 4 KiB ", "4kib", "4Ki", "4096B", "4_096"], 4096],
  [["1.5 GiB", "1.5g", "1536M"], 1.5 * 2 ** 30],
  [["1.5 GB", "1500mb"], 1.5e9],
  [["1TiB"], 2 ** 40],
  [["", "M", "1.5", "-1", "16 Mbit", "1e3", "0x10", "1,5G", "999999P"], undefined],
])("the sizes %j are %j bytes", (texts, bytes) => {
  expect(texts.map(size({ min: 1 }).parse)).toEqual(texts.map(() => bytes));
});

test.each([
  [integer({ min: 1, max: 9 }), [1, 9], [0, 10, 1.5, "3", Number.NaN]],
  [decimal(), [-1.5, 0], [Infinity, Number.NaN, "1"]],
  [decimal({ above: 0, max: Infinity }), [1e-9, Infinity], [0, -1]],
  [decimal({ min: 0, below: 1 }), [0, 0.99], [1, -0.01]],
  [oneOf(["a", "b"]), ["a", "b"], ["A", "c", 1]],
  [listOf(integer({ min: 1 }), { maxLength: 2 }), [1, [1, 2]], [[], [1, 2, 3], [1, 0]]],
  [assignments, [{}, { A: "1" }], [{ A: 1 }, ["A=1"]]],
])("type %# takes its range and nothing else", (type, accepted, refused) => {
  expect(accepted.filter((value) => type.findProblem(value))).toEqual([]);
  expect(refused.filter((value) => !type.findProblem(value))).toEqual([]);
});

test("a refused secret is not shown", () => {
  expect(secret.findProblem(["sk-123"])).toBe("must be text");
});
