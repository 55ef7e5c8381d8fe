import { RMS_TOLERANCE, rmsError, worstError } from "@llmkit/expert-compute";
import { type Tensor, toFloat32 } from "@llmkit/tensor";
import type { Batch } from "./workload.js";

/** The right outputs, in the rows that a batch's `expectedRows` names, and how far from them a reply may be. */
export interface Expected {
  outputs: Float64Array | Float32Array;
  /** The typical size of the values in a row, which errors are relative to. */
  scaleOf(row: number): number;
  tolerance: number;
}

/** Checks replies: shape, dtype and finiteness always, and the values where `expected` is known. */
export class Checker {
  readonly #expected?: Expected;
  /** A row with the same bytes as one that passed needs no second look, so checking takes almost no time. */
  readonly #passed = new Map<number, Buffer>();
  /** The largest relative error among the rows checked, failed ones included. */
  maxError?: number;
  #squaredRmsErrors = 0;
  #checkedRows = 0;

  constructor(expected?: Expected) {
    this.#expected = expected;
  }

  get verifies(): boolean {
    return this.#expected !== undefined;
  }

  /** The root of the mean squared relative error of the distinct rows checked. */
  get rmsError(): number | undefined {
    return this.#checkedRows > 0 ? Math.sqrt(this.#squaredRmsErrors / this.#checkedRows) : undefined;
  }

  /** What is wrong with `output` as the answer to `batch`, if anything. */
  findFault({ input, expectedRows }: Batch, output: Tensor): string | undefined {
    if (output.dtype !== input.dtype || output.shape.join() !== input.shape.join()) {
      return `the reply is ${describe(output)} for a request of ${describe(input)}`;
    }
    const rowBytes = output.data.length / expectedRows.length;
    for (let row = 0; row < expectedRows.length; row++) {
      const expectedRow = expectedRows[row];
      const start = row * rowBytes;
      const end = start + rowBytes;
      if (this.#passed.get(expectedRow)?.compare(output.data, start, end) === 0) continue;
      const data = output.data.subarray(start, end);
      const values = toFloat32({ dtype: output.dtype, shape: [input.shape[1]], data });
      const fault = this.#checkRow(expectedRow, values);
      if (fault) return `the reply ${fault}`;
      this.#passed.set(expectedRow, Buffer.from(data));
    }
    return undefined;
  }

  #checkRow(expectedRow: number, values: Float32Array): string | undefined {
    for (let i = 0; i < values.length; i++) {
      if (!Number.isFinite(values[i])) return `holds ${values[i]}`;
    }
    if (!this.#expected) return undefined;
    const { outputs, scaleOf, tolerance } = this.#expected;
    const expected = outputs.subarray(expectedRow * values.length, (expectedRow + 1) * values.length);
    const error = worstError(values, expected, scaleOf(expectedRow));
    this.maxError = Math.max(this.maxError ?? 0, error);
    const rowError = rmsError(values, expected, scaleOf(expectedRow));
    this.#squaredRmsErrors += rowError ** 2;
    this.#checkedRows++;
    if (error > tolerance) return `has a relative error over ${tolerance}`;
    return rowError > RMS_TOLERANCE ? `has an RMS error over ${RMS_TOLERANCE}` : undefined;
  }
}

function describe({ dtype, shape }: Tensor): string {
  return `${dtype} [${shape.join(", ")}]`;
}
