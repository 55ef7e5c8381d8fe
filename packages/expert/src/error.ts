export type ExpertErrorCode =
  // What was asked for cannot be done.
  | "invalid-option"
  | "invalid-input"
  | "bad-model"
  | "bad-checkpoint"
  | "unsupported-model"
  | "backend-unavailable"
  | "device-unavailable"
  | "insufficient-memory"
  // Something went wrong while doing it.
  | "backend-failed"
  | "port-in-use"
  | "cannot-listen"
  | "server-unreachable"
  | "server-lost"
  | "connection-failed"
  | "request-failed"
  | "request-timeout"
  | "bad-reply";

export interface ExpertErrorOptions extends ErrorOptions {
  option?: string;
}

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class ExpertError extends Error {
  override readonly name = "ExpertError";
  readonly code: ExpertErrorCode;
  /** The option to change, such as `batchSize`, where one is to blame. */
  readonly option?: string;

  constructor(code: ExpertErrorCode, message: string, options?: ExpertErrorOptions) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}
