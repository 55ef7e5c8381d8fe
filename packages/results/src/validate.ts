import { RESULT_FORMAT, type ResultDocument } from "./document.js";
import { ResultError } from "./error.js";
import { migrate, type StoredDocument } from "./migrate.js";
import { firstIssue } from "./schema.js";

const LATER_FORMAT = /^llmkit-result\/([2-9]|[1-9]\d+)$/;

/**
 * Checks a parsed value, and keeps every field. A warning that an earlier release saved without a severity is given
 * one. `origin` names the value in errors.
 */
export function parseResult(value: unknown, origin = "the result"): ResultDocument {
  const format = (value as { format?: unknown } | null | undefined)?.format;
  if (typeof format === "string" && LATER_FORMAT.test(format)) {
    throw new ResultError("newer-format", `${origin} has format ${format}; upgrade llmkit to read it`);
  }
  if (format !== RESULT_FORMAT) {
    const message = `${origin} is not an llmkit result: "format" is not "${RESULT_FORMAT}"`;
    throw new ResultError("invalid-result", message);
  }
  const issue = firstIssue(value);
  if (issue) {
    const message = `${origin} is damaged at ${issue.path.join(".")}: ${issue.message}`;
    throw new ResultError("invalid-result", message);
  }
  return migrate(value as StoredDocument);
}
