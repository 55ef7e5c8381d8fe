export type TunerErrorCode =
  | "invalid-option"
  // The model cannot be read, or has no experts to place.
  | "bad-model"
  | "dense-model"
  | "engine-missing"
  | "unwritable"
  // Another run has the same trials, or they cannot be read.
  | "busy"
  | "bad-state";

export interface TunerErrorOptions extends ErrorOptions {
  option?: string;
}

/** What is thrown before the first launch. Later failures are in the result's `error`. Branch on `code`. */
export class TunerError extends Error {
  override readonly name = "TunerError";
  readonly code: TunerErrorCode;
  /** The option to change, such as `maxTotalTokens`, where one is to blame. */
  readonly option?: string;

  constructor(code: TunerErrorCode, message: string, options?: TunerErrorOptions) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}

export function invalidOption(option: string, message: string): TunerError {
  return new TunerError("invalid-option", message, { option });
}
