import { LlmkitError } from "@llmkit/core";

/** Every error that this package throws. */
export class ChartError extends LlmkitError<"invalid-data"> {
  static override readonly codes = {
    /** There are no points, or a point has a value that is not a finite number. */
    "invalid-data": "run",
  } as const;

  override readonly name = "ChartError";
}

export function checkFinite(values: readonly number[]): void {
  if (values.length === 0) throw new ChartError("invalid-data", "there are no points to draw");
  if (!values.every(Number.isFinite)) {
    throw new ChartError("invalid-data", "a point has a value that is not a finite number");
  }
}
