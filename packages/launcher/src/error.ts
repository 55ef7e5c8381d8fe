export type LauncherErrorCode =
  // What was asked for cannot be done.
  | "invalid-option"
  | "unsupported-platform"
  | "log-unwritable"
  | "engine-missing"
  // Why the server failed.
  | "gpu-oom"
  | "gpu-busy"
  | "host-oom"
  | "bad-flag"
  | "bad-model"
  | "needs-remote-code"
  | "port-in-use"
  | "timeout"
  | "unknown"
  // It was stopped, but a process, the port or GPU memory is still held.
  | "not-released";

export interface LauncherErrorOptions extends ErrorOptions {
  option?: string;
  lines?: readonly string[];
}

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class LauncherError extends Error {
  override readonly name = "LauncherError";
  readonly code: LauncherErrorCode;
  /** The option to change, such as `port`, where one is to blame. */
  readonly option?: string;
  /** The log lines that show the cause, or the end of the log where none does. */
  readonly lines: readonly string[];

  constructor(code: LauncherErrorCode, message: string, options?: LauncherErrorOptions) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
    this.lines = options?.lines ?? [];
  }
}

export function invalidOption(option: string, problem: string): LauncherError {
  return new LauncherError("invalid-option", `${option} ${problem}`, { option });
}
