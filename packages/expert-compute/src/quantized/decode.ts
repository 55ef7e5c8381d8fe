// Turns quantised rows into the floats that they stand for. Each step rounds to fp32 where the formats' own packages
// do, so that the values are theirs to the bit.
import { codeValues } from "./codes.js";
import { type QuantizedMatrix, type QuantizedRows, SUPERBLOCK } from "./layout.js";

/** Reads whole rows from `firstRow` on, and fills `into` with their values. */
export async function readDecoded(
  matrix: QuantizedMatrix,
  firstRow: number,
  columns: number,
  into: Float32Array,
): Promise<void> {
  decodeRows(matrix, await matrix.readRows(firstRow, into.length / columns), columns, into);
}

/** Fills `into`, which has a float for each code. */
export function decodeRows(
  { layout, factor, inputOrder }: QuantizedMatrix,
  { codes, scales, mins, superScales, superMins }: QuantizedRows,
  columns: number,
  into: Float32Array,
): void {
  const { groupSize, codeType, minType } = layout;
  const values = codeValues[codeType];
  let group = 0;
  for (let rowStart = 0; rowStart < codes.length; rowStart += columns) {
    const rowEnd = rowStart + columns;
    for (let start = rowStart; start < rowEnd; start += groupSize) {
      const end = Math.min(start + groupSize, rowEnd);
      // Rows that have superblocks are whole superblocks.
      const superblock = Math.floor(start / SUPERBLOCK);
      const scale = Math.fround(factor * scales[group] * (superScales ? superScales[superblock] : 1));
      const min = mins ? Math.fround(mins[group] * (superMins ? superMins[superblock] : 1)) : 0;
      if (minType === "zero-point") {
        for (let i = start; i < end; i++) into[i] = (codes[i] - min) * scale;
      } else {
        for (let i = start; i < end; i++) into[i] = Math.fround(values[codes[i]] * scale) - min;
      }
      group++;
    }
    if (inputOrder) restoreOrder(into.subarray(rowStart, rowEnd), inputOrder);
  }
}

function restoreOrder(row: Float32Array, inputOrder: Int32Array): void {
  const grouped = row.slice();
  for (let position = 0; position < row.length; position++) row[inputOrder[position]] = grouped[position];
}
