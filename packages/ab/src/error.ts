/**
 * - `invalid-option`: see `option`.
 * - `not-runnable`: the shell cannot find or start a command.
 * - `command-failed`: a command failed, or ran out of time, and gave no result.
 * - `bad-result`: what a command gave cannot be read, or changed its kind.
 */
export type AbErrorCode = "invalid-option" | "not-runnable" | "command-failed" | "bad-result";

/** Branch on `code`; messages may be reworded. What cannot be compared throws a `ResultError`. */
export class AbError extends Error {
  override readonly name = "AbError";
  readonly code: AbErrorCode;
  readonly option?: string;

  constructor(code: AbErrorCode, message: string, options?: ErrorOptions & { option?: string }) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}
