/**
 * - `not-found`: no such folder, model, revision or file, or the file is not cached and the hub is off limits.
 * - `access-denied`: the hub wants a token, or another one. It also answers so for a name that does not exist.
 * - `download-failed`: the hub could not be reached, failed, or stopped sending.
 * - `unwritable`: the cache cannot take the file.
 */
export type HubErrorCode =
  "invalid-argument" | "not-found" | "access-denied" | "download-failed" | "unwritable";

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class HubError extends Error {
  override readonly name = "HubError";
  readonly code: HubErrorCode;

  constructor(code: HubErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The model has no such file, as opposed to a file that could not be looked for. */
export class AbsentFileError extends HubError {
  /** False for a mirror's bare 404, which a mistyped endpoint gives too. */
  readonly isConfirmed: boolean;

  constructor(message: string, { isConfirmed }: { isConfirmed: boolean }) {
    super("not-found", message);
    this.isConfirmed = isConfirmed;
  }
}
