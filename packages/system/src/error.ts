import { LlmkitError } from "@llmkit/core";

export type SystemErrorCode = keyof typeof SystemError.codes;

export class SystemError extends LlmkitError<SystemErrorCode> {
  static override readonly codes = {
    "addon-missing": "run",
    "compiler-missing": "run",
    "compile-failed": "run",
  } as const;

  override readonly name = "SystemError";
}
