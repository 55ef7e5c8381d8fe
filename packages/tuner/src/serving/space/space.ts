// The flag sets of a search. A set is known by its index, which counts through the axes' values like an odometer.
import type { LimitKind } from "@llmkit/engines";

/** What the search knows of one axis. */
export interface Dimension {
  /** How many values it has. */
  size: number;
  /** The values, from the lowest up, if all of them are numbers. */
  numbers?: readonly number[];
  /** The server's limit that a higher value raises. */
  raises?: LimitKind;
  mayFreeMemory?: boolean;
}

export class Space {
  readonly size: number;
  /** For each set, the index of its value on each axis. */
  readonly positions: readonly (readonly number[])[];

  constructor(readonly dimensions: readonly Dimension[]) {
    let positions: number[][] = [[]];
    for (const { size } of dimensions) {
      positions = positions.flatMap((start) => Array.from({ length: size }, (_, index) => [...start, index]));
    }
    this.positions = positions;
    this.size = positions.length;
  }

  setAt(position: readonly number[]): number {
    return position.reduce((set, index, axis) => set * this.dimensions[axis].size + index, 0);
  }

  /** How far apart two sets are on one axis, from 0 to 1. Numbers count by their places in the list. */
  gap(a: number, b: number, axis: number): number {
    const steps = Math.abs(this.positions[a][axis] - this.positions[b][axis]);
    const { numbers, size } = this.dimensions[axis];
    return numbers && steps > 0 ? steps / (size - 1) : Math.sign(steps);
  }

  distance(a: number, b: number): number {
    return this.dimensions.reduce((total, _, axis) => total + this.gap(a, b, axis), 0);
  }

  /** Whether `set` surely needs as much memory as `other`: it differs only in numbers, and each of them is higher. */
  isAtLeast(set: number, other: number): boolean {
    return this.dimensions.every(({ numbers, mayFreeMemory }, axis) => {
      const index = this.positions[set][axis];
      const otherIndex = this.positions[other][axis];
      if (index === otherIndex) return true;
      // Engines take 0 or -1 for "no limit", which is not below the other values.
      return numbers !== undefined && !mayFreeMemory && numbers[otherIndex] > 0 && index > otherIndex;
    });
  }
}
