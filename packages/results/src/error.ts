/**
 * - `unreadable`, `unwritable`: the file system refused.
 * - `invalid-result`: not a result document, or a damaged one.
 * - `newer-format`: written by a later llmkit.
 * - `not-comparable`: two sides share no case, or one holds unmerged ranks.
 * - `not-mergeable`: the documents are not the ranks of one run, each once.
 * - `invalid-option`: see `option`.
 */
export type ResultErrorCode =
  | "unreadable"
  | "unwritable"
  | "invalid-result"
  | "newer-format"
  | "not-comparable"
  | "not-mergeable"
  | "invalid-option";

/** Every error this package throws. Branch on `code`; messages may be reworded. */
export class ResultError extends Error {
  override readonly name = "ResultError";
  readonly code: ResultErrorCode;
  readonly option?: string;

  constructor(code: ResultErrorCode, message: string, options?: ErrorOptions & { option?: string }) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}
