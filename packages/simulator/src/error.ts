export type SimulatorErrorCode =
  "invalid-option" | "out-of-memory" | "port-in-use" | "cannot-listen" | "log-failed" | "child-failed";

/** Every error this package throws. Branch on `code`. */
export class SimulatorError extends Error {
  override readonly name = "SimulatorError";
  readonly code: SimulatorErrorCode;
  /** The option to change, such as `kvTokens`, where one is to blame. */
  readonly option?: string;

  constructor(code: SimulatorErrorCode, message: string, options?: ErrorOptions & { option?: string }) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}
