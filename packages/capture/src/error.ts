export type CaptureErrorCode =
  // What was asked for cannot be done.
  | "invalid-option"
  | "bad-suite"
  | "bad-recording"
  | "no-baseline"
  | "unwritable"
  | "busy"
  // This machine lacks the engine or the GPU.
  | "requirement-missing";

export interface CaptureErrorOptions extends ErrorOptions {
  option?: string;
}

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class CaptureError extends Error {
  override readonly name = "CaptureError";
  readonly code: CaptureErrorCode;
  /** The option to change, such as `workDir`, where one is to blame. */
  readonly option?: string;

  constructor(code: CaptureErrorCode, message: string, options?: CaptureErrorOptions) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}

export function invalidOption(option: string, message: string): CaptureError {
  return new CaptureError("invalid-option", message, { option });
}

export function unknownName(what: string, name: string, known: Iterable<string>): string {
  const names = [...known];
  return `unknown ${what} ${JSON.stringify(name)}; ${names.length > 0 ? `known: ${names.join(", ")}` : "there are none"}`;
}
