import { LlmkitError, type LlmkitErrorOptions } from "@llmkit/core";

export type LauncherErrorCode = keyof typeof LauncherError.codes;

export interface LauncherErrorOptions extends LlmkitErrorOptions {
  lines?: readonly string[];
}

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class LauncherError extends LlmkitError<LauncherErrorCode> {
  static override readonly codes = {
    // The launcher cannot do what was asked.
    "invalid-option": "usage",
    "unsupported-platform": "run",
    "log-unwritable": "run",
    "engine-missing": "run",
    // The server failed.
    "gpu-oom": "run",
    "gpu-busy": "run",
    "host-oom": "run",
    "bad-flag": "run",
    "bad-model": "run",
    "needs-remote-code": "run",
    "port-in-use": "run",
    timeout: "run",
    unknown: "run",
    // The server was stopped, but a process, the port or GPU memory is still held.
    "not-released": "run",
  } as const;

  override readonly name = "LauncherError";
  /** The log lines that show the cause, or the end of the log where none does. */
  readonly lines: readonly string[];

  constructor(code: LauncherErrorCode, message: string, options?: LauncherErrorOptions) {
    super(code, message, options);
    this.lines = options?.lines ?? [];
  }
}
