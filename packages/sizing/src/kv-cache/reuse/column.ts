const INITIAL_LENGTH = 1024;

/** A list of numbers that grows at its end. It lies outside the JavaScript heap, whose limit a long trace would reach. */
export class Column {
  /** Only the first `length` are in use. `push` may replace the array. */
  values: Float64Array = new Float64Array(INITIAL_LENGTH);
  length = 0;

  push(value: number): void {
    if (this.length === this.values.length) {
      const larger = new Float64Array(2 * this.length);
      larger.set(this.values);
      this.values = larger;
    }
    this.values[this.length++] = value;
  }

  /** The values so far, without a copy. */
  view(): Float64Array {
    return this.values.subarray(0, this.length);
  }
}
