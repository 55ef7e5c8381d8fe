import { LlmkitError } from "@llmkit/core";

export type ReportErrorCode = keyof typeof ReportError.codes;

/** Branch on `code`; messages may be reworded. */
export class ReportError extends LlmkitError<ReportErrorCode> {
  static override readonly codes = {
    /** `option` names the option that is wrong. */
    "invalid-option": "usage",
    /** There was nothing to report. */
    "no-results": "usage",
    /** The report would be longer than its limit. */
    "too-large": "usage",
  } as const;

  override readonly name = "ReportError";
}
