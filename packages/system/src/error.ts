export type SystemErrorCode =
  | "unreadable"
  | "not-text"
  | "unwritable"
  | "lock-failed"
  | "addon-missing"
  | "compiler-missing"
  | "compile-failed";

export class SystemError extends Error {
  override readonly name = "SystemError";
  readonly code: SystemErrorCode;

  constructor(code: SystemErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The message of anything caught. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of anything caught, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}
