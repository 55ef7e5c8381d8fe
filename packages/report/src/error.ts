/**
 * - `invalid-option`: `option` names it.
 * - `no-results`: there was nothing to report.
 * - `too-large`: the report would be longer than its limit.
 */
export type ReportErrorCode = "invalid-option" | "no-results" | "too-large";

/** Branch on `code`; messages may be reworded. */
export class ReportError extends Error {
  override readonly name = "ReportError";

  constructor(
    readonly code: ReportErrorCode,
    message: string,
    readonly option?: string,
  ) {
    super(message);
  }
}
