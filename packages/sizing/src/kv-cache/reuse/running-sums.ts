// A Fenwick tree (Fenwick, 1994) that grows at its end. Changing an amount and summing the amounts after one both take
// logarithmic time.
import { Column } from "./column.js";

export class RunningSums {
  total = 0;
  /** Node n, counted from 1, holds the sum of the `lowestBit(n)` amounts that end with the n-th. */
  readonly #nodes = new Column();

  push(amount: number): void {
    const node = this.#nodes.length + 1;
    const covered = this.total - this.#sumOfFirst(node - lowestBit(node));
    this.#nodes.push(covered + amount);
    this.total += amount;
  }

  add(index: number, amount: number): void {
    const { values, length } = this.#nodes;
    for (let node = index + 1; node <= length; node += lowestBit(node)) values[node - 1] += amount;
    this.total += amount;
  }

  sumAfter(index: number): number {
    return this.total - this.#sumOfFirst(index + 1);
  }

  #sumOfFirst(count: number): number {
    const { values } = this.#nodes;
    let sum = 0;
    for (let node = count; node > 0; node -= lowestBit(node)) sum += values[node - 1];
    return sum;
  }
}

function lowestBit(value: number): number {
  return value & -value;
}
