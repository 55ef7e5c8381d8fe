// Reads block-scaled FP8, as DeepSeek-V3 stores it, and widens it to fp32.
// Each weight is an E4M3 byte times the scale of its block. The blocks at a matrix's edges may be short.
import { bytesPerElement, dtypeOfStored, fromFloat32, toFloat32 } from "@llmkit/tensor";
import { unsupportedCheckpoint } from "./checkpoint-errors.js";
import { type FileTensor, requireShape } from "./shards.js";
import type { Fp8Block, RowReader } from "./types.js";

// The biases are those of the Open Compute Project's 8-bit float formats.
const E4M3_BIAS = 7;
const E8M0_BIAS = 127;

/** The value of each E4M3 byte. */
const E4M3_VALUES = Float32Array.from({ length: 256 }, (_, byte) => decodeE4m3(byte));

/** E4M3 has a sign bit, four exponent bits and three fraction bits. It has no infinity, and all ones is NaN. */
function decodeE4m3(byte: number): number {
  if ((byte & 0x7f) === 0x7f) return Number.NaN;
  const sign = byte & 0x80 ? -1 : 1;
  const exponent = (byte >> 3) & 0xf;
  const fraction = (byte & 0x7) / 8;
  const isSubnormal = exponent === 0;
  if (isSubnormal) return sign * fraction * 2 ** (1 - E4M3_BIAS);
  return sign * (1 + fraction) * 2 ** (exponent - E4M3_BIAS);
}

export function fp8Reader(tensor: FileTensor, scales: FileTensor, block: Fp8Block): RowReader {
  const [rows, columns] = tensor.shape.slice(-2);
  const { rows: blockRows, columns: blockColumns } = block;
  const blocksDown = Math.ceil(rows / blockRows);
  const blocksAcross = Math.ceil(columns / blockColumns);
  const scalesShape = [...tensor.shape.slice(0, -2), blocksDown, blocksAcross];
  requireShape(scales, scalesShape, `blocks of ${blockRows} x ${blockColumns} need`);
  const readScales = scaleReader(scales);

  return async (stackIndex, firstRow, into) => {
    const rowCount = into.length / columns;
    const firstBlockRow = Math.floor(firstRow / blockRows);
    const endBlockRow = Math.ceil((firstRow + rowCount) / blockRows);
    const blockScales = await readScales(
      (stackIndex * blocksDown + firstBlockRow) * blocksAcross,
      (endBlockRow - firstBlockRow) * blocksAcross,
    );

    // The bytes go in the last quarter of `into`. The loop below overwrites each only after it has read it.
    const bytes = new Uint8Array(into.buffer, into.byteOffset + into.byteLength - into.length, into.length);
    await tensor.read((stackIndex * rows + firstRow) * columns, bytes);

    for (let row = 0; row < rowCount; row++) {
      const blockRow = Math.floor((firstRow + row) / blockRows) - firstBlockRow;
      for (let blockColumn = 0; blockColumn < blocksAcross; blockColumn++) {
        const scale = blockScales[blockRow * blocksAcross + blockColumn];
        const start = row * columns + blockColumn * blockColumns;
        const end = Math.min(start + blockColumns, (row + 1) * columns);
        for (let i = start; i < end; i++) into[i] = E4M3_VALUES[bytes[i]] * scale;
      }
    }
    return fromFloat32(into, "fp32");
  };
}

/** Makes a function that reads `count` scales from the one at `first` on. */
function scaleReader(scales: FileTensor): (first: number, count: number) => Promise<Float32Array> {
  const dtype = dtypeOfStored(scales.dtype);
  if (dtype) {
    return async (first, count) => {
      const data = new Uint8Array(count * bytesPerElement(dtype));
      await scales.read(first * bytesPerElement(dtype), data);
      return toFloat32({ dtype, shape: [count], data });
    };
  }
  if (scales.dtype === "F8_E8M0") {
    return async (first, count) => {
      const exponents = new Uint8Array(count);
      await scales.read(first, exponents);
      return Float32Array.from(exponents, (exponent) => 2 ** (exponent - E8M0_BIAS));
    };
  }
  throw unsupportedCheckpoint(`${scales.name} is ${scales.dtype}, which is no known scale`);
}
