/** Every error this package throws. */
export class ChartError extends Error {
  override readonly name = "ChartError";
  readonly code = "invalid-data";
}

export function checkFinite(values: readonly number[]): void {
  if (values.length === 0) throw new ChartError("there are no points to draw");
  if (!values.every(Number.isFinite)) throw new ChartError("a point has a value that is not a finite number");
}
