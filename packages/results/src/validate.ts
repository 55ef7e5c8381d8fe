import { RESULT_FORMAT, type ResultDocument } from "./document.js";
import { ResultError } from "./error.js";
import { firstIssue } from "./schema.js";

/** Checks a parsed value and returns it unchanged. `origin` names it in errors. */
export function parseResult(value: unknown, origin = "the result"): ResultDocument {
  const format = (value as { format?: unknown } | null | undefined)?.format;
  if (format !== RESULT_FORMAT) {
    if (typeof format === "string" && /^llmkit-result\/([2-9]|[1-9]\d+)$/.test(format)) {
      throw new ResultError("newer-format", `${origin} has format ${format}; upgrade llmkit to read it`);
    }
    throw new ResultError(
      "invalid-result",
      `${origin} is not an llmkit result: "format" is not "${RESULT_FORMAT}"`,
    );
  }
  const issue = firstIssue(value);
  if (issue) {
    throw new ResultError(
      "invalid-result",
      `${origin} is damaged at ${issue.path.join(".")}: ${issue.message}`,
    );
  }
  return value as ResultDocument;
}
