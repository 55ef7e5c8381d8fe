import { errorData, LlmkitError } from "@llmkit/core";

export type CaptureErrorCode = keyof typeof CaptureError.codes;

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class CaptureError extends LlmkitError<CaptureErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    "bad-suite": "usage",
    "bad-recording": "usage",
    "no-baseline": "usage",
    unwritable: "usage",
    busy: "usage",
    // This machine lacks the engine or the GPU, or the server that was named does not answer.
    "requirement-missing": "run",
  } as const;

  override readonly name = "CaptureError";
}

/** Blames an option with a message that is a sentence of its own, and does not start with the option's name. */
export function blameOption(option: string, message: string): CaptureError {
  return new CaptureError("invalid-option", message, { option });
}

/** Gives another package's error one of this package's codes, and keeps the option that it blames. */
export function wrapError(code: CaptureErrorCode, cause: unknown): CaptureError {
  const { message, option, problem } = errorData(cause);
  return new CaptureError(code, message, { option, problem, cause });
}

export function unknownName(what: string, name: string, known: Iterable<string>): string {
  const names = [...known];
  const choices = names.length > 0 ? `known: ${names.join(", ")}` : "there are none";
  return `unknown ${what} ${JSON.stringify(name)}; ${choices}`;
}
