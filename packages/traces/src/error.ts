import { LlmkitError } from "@llmkit/core";

export type TraceErrorCode = keyof typeof TraceError.codes;

/** Every error that this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class TraceError extends LlmkitError<TraceErrorCode> {
  static override readonly codes = {
    /** An option is out of range, or the trace cannot be read without it. */
    "invalid-option": "usage",
    "bad-file": "usage",
  } as const;

  override readonly name = "TraceError";
}
