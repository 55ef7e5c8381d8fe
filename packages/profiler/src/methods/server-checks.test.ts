import { expect, test } from "vitest";
import { problemOf } from "./server-checks.js";

test.each([
  ["decode", [[0, 0]], "not-streamed"],
  ["decode", [[2], [0]], "not-streamed"],
  ["decode", [[0, 2]], undefined],
  ["prefill", [[0]], undefined],
])("a %s point whose repeats have the times per token %j", (kind, times, cause) => {
  const repeats = times.map((each) => each.map((tpotMs) => ({ tpotMs, ttftMs: 5, outputTokens: 8 })));
  expect(problemOf({ kind, isl: 100, osl: 8 }, [], repeats)?.cause).toBe(cause);
});
