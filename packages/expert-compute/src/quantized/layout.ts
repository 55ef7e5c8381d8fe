// The one form that every quantised format is read into. A weight is
//   factor * scale * value(code) - min
// where a group of neighbouring weights in a row shares the scale and the minimum. The readers of GGUF and of
// safetensors produce this form, and the kernels and the float64 reference take it.
import type { QuantizedFormat } from "../weight-format.js";
import { bitsOf, type CodeType } from "./codes.js";

/** The weights of a row that share the two fp16 multipliers of a K-quant. */
export const SUPERBLOCK = 256;

export type ScaleType = "fp32" | "bf16" | "fp16" | "e8m0" | "e4m3" | "superblock";

export interface QuantizedLayout {
  readonly format: QuantizedFormat;
  readonly codeType: CodeType;
  /** The weights of a row that share a scale. A row's last group may be short. */
  readonly groupSize: number;
  /** What a scale is held in. With `superblock` it is a whole number, which the superblock's scale multiplies. */
  readonly scaleType: ScaleType;
  /** A zero point is a whole number that the scale multiplies. Only `uint4` and `uint5` codes have minimums. */
  readonly minType: "none" | "fp16" | "zero-point" | "superblock";
}

/** Some whole rows. The scales and minimums are given as floats, which their stored types can hold exactly. */
export interface QuantizedRows {
  /** A byte for each weight. */
  codes: Uint8Array;
  /** One for each group. */
  scales: Float32Array;
  mins?: Float32Array;
  /** One for each superblock. */
  superScales?: Float32Array;
  superMins?: Float32Array;
}

export interface QuantizedMatrix {
  readonly layout: QuantizedLayout;
  /** Multiplies every scale, as NVFP4's global scale does. */
  readonly factor: number;
  /** The input that each position of a row belongs to, where a format groups the inputs out of order. */
  readonly inputOrder?: Int32Array;
  /** The result is valid until the next call. */
  readRows(firstRow: number, rows: number): QuantizedRows | Promise<QuantizedRows>;
}

const SCALE_BYTES: Record<ScaleType, number> = { fp32: 4, bf16: 2, fp16: 2, e8m0: 1, e4m3: 1, superblock: 1 };
const MIN_BYTES: Record<QuantizedLayout["minType"], number> = {
  none: 0,
  fp16: 2,
  "zero-point": 1,
  superblock: 1,
};
const SUPER_SCALE_BYTES = 2;

/** The bytes that the native backend holds for one row. It keeps a scale for each 256 weights at least. */
export function rowBytes(layout: QuantizedLayout, columns: number): number {
  const { codeType, groupSize, scaleType, minType } = layout;
  const span = groupSize >= columns ? SUPERBLOCK : greatestCommonDivisor(groupSize, SUPERBLOCK);
  const groupBytes = SCALE_BYTES[scaleType] + MIN_BYTES[minType];
  const superScales = [scaleType, minType].filter((type) => type === "superblock").length;
  return (
    (columns * bitsOf(codeType)) / 8 +
    Math.ceil(columns / span) * groupBytes +
    Math.ceil(columns / SUPERBLOCK) * superScales * SUPER_SCALE_BYTES
  );
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

/** What a row's length must be a multiple of. So must a group's, unless it is the whole row. */
export function rowMultiple({ codeType, groupSize, scaleType }: QuantizedLayout): number {
  const shortRun = 16;
  const longRun = 32;
  if (codeType === "e4m3") return 1;
  if (scaleType === "superblock") return SUPERBLOCK;
  return codeType === "fp4" && groupSize === shortRun ? shortRun : longRun;
}

/** Whether the kernels can take rows of this length. */
export function fitsRows(layout: QuantizedLayout, columns: number): boolean {
  const multiple = rowMultiple(layout);
  const isGroupWhole = layout.scaleType === "superblock" || layout.groupSize % multiple === 0;
  return columns % multiple === 0 && (isGroupWhole || layout.groupSize >= columns);
}

export function allocateRows(layout: QuantizedLayout, rows: number, columns: number): QuantizedRows {
  const groups = rows * Math.ceil(columns / layout.groupSize);
  const superblocks = rows * Math.ceil(columns / SUPERBLOCK);
  return {
    codes: new Uint8Array(rows * columns),
    scales: new Float32Array(groups),
    mins: layout.minType === "none" ? undefined : new Float32Array(groups),
    superScales: layout.scaleType === "superblock" ? new Float32Array(superblocks) : undefined,
    superMins: layout.minType === "superblock" ? new Float32Array(superblocks) : undefined,
  };
}
