import { expect, test } from "vitest";
import { explainError } from "./command.js";
import { exitCodeOf } from "./exit.js";

const caseWith = (failed, complete = true) => ({ complete, metrics: { failed_requests: { value: failed } } });

test.each([
  [{}, 0, 0],
  [{ warnings: [{ code: "few-samples" }] }, 0, 0],
  [{ warnings: [{ code: "client-bound" }] }, 0, 3],
  [{ warnings: [{ code: "unverified" }] }, 0, 3],
  [{ cases: [caseWith(0, false)] }, 0, 3],
  [{ cases: [caseWith(0), caseWith(1, false)] }, 1, 1],
  [{ error: { code: "server-lost" } }, 1, 1],
  [{ error: { code: "interrupted" }, cases: [caseWith(1)] }, 130, 130],
])("%j exits %d, and %d under --strict", (changes, plain, strict) => {
  const document = { cases: [caseWith(0)], warnings: [], ...changes };
  expect([exitCodeOf(document, false), exitCodeOf(document, true)]).toEqual([plain, strict]);
});

test("an error names the flag, not the library's option", () => {
  const explain = (message, option, code) =>
    explainError(Object.assign(new Error(message), { option, code }), {
      usageCodes: ["bad"],
      flagNames: { timeoutMs: "timeout" },
    });
  expect(explain("batchSize must be 1", "batchSize", "bad")).toEqual({
    line: "error: --batch-size must be 1",
    exitCode: 2,
  });
  expect(explain("no reply", "timeoutMs", "other")).toEqual({
    line: "error: no reply (--timeout)",
    exitCode: 1,
  });
});
