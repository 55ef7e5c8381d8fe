import { expect, test } from "vitest";
import { findFailure } from "./server-checks.js";

test.each([
  ["decode", [[0, 0]], "not-streamed"],
  ["decode", [[2], [0]], "not-streamed"],
  ["decode", [[0, 2]], undefined],
  ["prefill", [[0]], undefined],
])("a %s point whose repeats have the times per token %j", (kind, times, cause) => {
  const repeats = times.map((each) => each.map((tpotMs) => ({ tpotMs, ttftMs: 5, outputTokens: 8 })));
  expect(findFailure({ kind, isl: 100, osl: 8 }, [], repeats)?.cause).toBe(cause);
});
