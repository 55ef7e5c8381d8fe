import { CoreError } from "@llmkit/core";
import { expect, test } from "vitest";
import { errorLine } from "./command/run.js";
import { exitCodeOf, exitCodeOfError, FlagError } from "./exit.js";

const caseWith = (failed, complete = true) => ({ complete, metrics: { failed_requests: { value: failed } } });

test.each([
  [{}, 0, 0],
  [{ warnings: [{ code: "few-samples", severity: "note" }] }, 0, 0],
  [{ warnings: [{ code: "client-bound", severity: "inconclusive" }] }, 0, 3],
  [{ warnings: [{ code: "any-new-code", severity: "inconclusive" }] }, 0, 3],
  [{ warnings: [{ code: "limits-unmet", severity: "failure" }] }, 1, 1],
  [{ cases: [caseWith(0, false)] }, 0, 3],
  [{ cases: [caseWith(0), caseWith(1, false)] }, 1, 1],
  [{ error: { code: "server-lost" } }, 1, 1],
  [{ error: { code: "interrupted" }, cases: [caseWith(1)] }, 130, 130],
])("%j exits %d, and %d under --strict", (changes, plain, strict) => {
  const document = { cases: [caseWith(0)], warnings: [], ...changes };
  expect([exitCodeOf(document, false), exitCodeOf(document, true)]).toEqual([plain, strict]);
});

test("an error names the flag, not the library's option", () => {
  const labels = { timeoutMs: "--timeout" };
  const invalid = { message: "batchSize must be 1", option: "batchSize", problem: "must be 1" };
  expect(errorLine(invalid, labels)).toBe("error: --batch-size must be 1");
  expect(errorLine({ message: "no reply", option: "timeoutMs" }, labels)).toBe("error: no reply (--timeout)");
});

test("only an error of the user's exits 2", () => {
  expect(exitCodeOfError(FlagError.invalidOption("port", "must be 1"))).toBe(2);
  expect(exitCodeOfError(new CoreError("lock-failed", "no lock"))).toBe(1);
  expect(exitCodeOfError(null)).toBe(1);
});
