/**
 * - `unreadable`, `unwritable`: the file system refused.
 * - `invalid-result`: not a result document, or a damaged one.
 * - `newer-format`: written by a later llmkit.
 */
export type ResultErrorCode = "unreadable" | "unwritable" | "invalid-result" | "newer-format";

/** Every error this package throws. Branch on `code`; messages may be reworded. */
export class ResultError extends Error {
  override readonly name = "ResultError";
  readonly code: ResultErrorCode;

  constructor(code: ResultErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
