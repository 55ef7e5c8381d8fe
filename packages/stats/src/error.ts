export type StatsErrorCode =
  | "empty-input"
  | "invalid-value"
  | "invalid-argument"
  | "too-few-samples"
  | "incompatible-histograms"
  | "invalid-histogram";

/**
 * Every error this package throws. Branch on `code`; messages may be reworded.
 * It does not extend `LlmkitError`, because this package has no dependencies.
 */
export class StatsError extends RangeError {
  override readonly name = "StatsError";
  readonly code: StatsErrorCode;

  constructor(code: StatsErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}
