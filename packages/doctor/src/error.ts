import { LlmkitError } from "@llmkit/core";

export type DoctorErrorCode = keyof typeof DoctorError.codes;

/** Only a bad option throws. A check that fails is reported in the result. */
export class DoctorError extends LlmkitError<DoctorErrorCode> {
  static override readonly codes = { "invalid-option": "usage" } as const;

  override readonly name = "DoctorError";
}
