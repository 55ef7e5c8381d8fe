export type LoadErrorCode =
  // What was asked for cannot be done.
  | "invalid-option"
  | "bad-dataset"
  | "tokenizer-unavailable"
  // Something went wrong while doing it.
  | "server-unreachable"
  | "server-lost"
  | "probe-failed"
  | "flush-failed"
  | "buffered"
  | "worker-failed";

export interface LoadErrorOptions extends ErrorOptions {
  option?: string;
}

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class LoadError extends Error {
  override readonly name = "LoadError";
  readonly code: LoadErrorCode;
  /** The option to change, such as `baseUrl`, where one is to blame. */
  readonly option?: string;

  constructor(code: LoadErrorCode, message: string, options?: LoadErrorOptions) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}
