// How a quantised matrix is stored, as far as its size goes.

import type { ConfigKeys } from "../config-keys.js";
import { DTYPE_BYTES } from "../dtype.js";
import type { MatrixKind, Quantization } from "../shape.js";

export interface StorageFormat {
  bits: number;
  /** Whether the weights are whole numbers, and not small floats. */
  isInteger?: boolean;
  /** The rows and columns that share a scale. `WHOLE` spans the matrix. */
  span: { rows: number; columns: number };
  /** The bytes of one scale with its zero point. */
  scaleBytes: number;
  /** The bytes that are kept for each input, such as GPTQ's group index. */
  columnBytes?: number;
  /** The bytes that are kept once for the matrix, such as a second-level scale. */
  matrixBytes?: number;
  /** The matrix's input is quantised too, so that narrow tensor cores can multiply the two. */
  quantisesInputs?: boolean;
}

const WHOLE = Number.POSITIVE_INFINITY;
export const INT32_BYTES = 4;
/** The weights that share a scale in the OCP microscaling (MX) formats, and in NVFP4. */
export const MX_GROUP = 32;
export const NVFP4_GROUP = 16;

export function perTensor(bits: number, scaleBytes: number): StorageFormat {
  return { bits, span: { rows: WHOLE, columns: WHOLE }, scaleBytes };
}

export function perRow(bits: number, scaleBytes: number): StorageFormat {
  return { bits, span: { rows: 1, columns: WHOLE }, scaleBytes };
}

/** A size below 1 means the whole row, as GPTQ writes it. */
export function perGroup(bits: number, size: number, scaleBytes: number): StorageFormat {
  return { bits, span: { rows: 1, columns: size < 1 ? WHOLE : size }, scaleBytes };
}

/** Gives undefined where the key that gives the block's size is absent. */
export function perBlock(
  bits: number,
  keys: ConfigKeys,
  name: string,
  scaleBytes: number,
): StorageFormat | undefined {
  const block = keys.get(name);
  if (block === undefined) return undefined;
  if (!Array.isArray(block) || block.length !== 2 || !block.every((n) => Number.isInteger(n) && n > 0)) {
    throw keys.invalid(name, "two whole numbers");
  }
  return { bits, span: { rows: block[0], columns: block[1] }, scaleBytes };
}

/** The OCP microscaling formats have a one-byte exponent for each group. */
export function microscaled(bits: number): StorageFormat {
  return perGroup(bits, MX_GROUP, 1);
}

/** An FP8 scale for each group, under one fp32 scale for the matrix. */
export function nvfp4(groupSize: number = NVFP4_GROUP): StorageFormat {
  return { ...perGroup(4, groupSize, 1), matrixBytes: DTYPE_BYTES.fp32 };
}

export function asInteger(format: StorageFormat): StorageFormat {
  return { ...format, isInteger: true };
}

/** Adds the fp32 scale that calibration stores for a matrix's input. */
export function withInputScale(format: StorageFormat): StorageFormat {
  return { ...format, quantisesInputs: true, matrixBytes: (format.matrixBytes ?? 0) + DTYPE_BYTES.fp32 };
}

export function kindOf(format: StorageFormat | undefined): MatrixKind {
  if (!format) return "plain";
  if (format.bits === 8) return "8-bit";
  if (format.bits !== 4 || format.isInteger) return "weight-only";
  if (format.span.columns === MX_GROUP) return "mxfp4";
  return format.span.columns === NVFP4_GROUP && format.quantisesInputs ? "nvfp4" : "weight-only";
}

export function storedBytes(format: StorageFormat, rows: number, columns: number): number {
  const { bits, span, scaleBytes, columnBytes = 0, matrixBytes = 0 } = format;
  const scales = Math.max(1, Math.ceil(rows / span.rows)) * Math.max(1, Math.ceil(columns / span.columns));
  return (rows * columns * bits) / 8 + scales * scaleBytes + columns * columnBytes + matrixBytes;
}

/** The public summary, whose sizes are null unless all the formats agree. */
export function summarize(method: string, formats: StorageFormat[]): Quantization {
  const summaries = formats.map(({ bits, span: { rows, columns }, scaleBytes }): Quantization => {
    const isBlock = rows > 1 && rows < WHOLE;
    return {
      method,
      bits,
      groupSize: rows === 1 && columns < WHOLE ? columns : null,
      blockSize: isBlock ? [rows, columns] : null,
      bytesPerWeight: bits / 8 + scaleBytes / (rows * columns),
    };
  });
  if (new Set(summaries.map((summary) => JSON.stringify(summary))).size === 1) return summaries[0];
  return { method, bits: null, groupSize: null, blockSize: null, bytesPerWeight: null };
}
