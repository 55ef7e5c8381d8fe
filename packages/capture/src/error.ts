import { LlmkitError } from "@llmkit/core";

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

export function unknownName(what: string, name: string, known: Iterable<string>): string {
  const names = [...known];
  const choices = names.length > 0 ? `known: ${names.join(", ")}` : "there are none";
  return `unknown ${what} ${JSON.stringify(name)}; ${choices}`;
}
