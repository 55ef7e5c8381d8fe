// An expert's shape: its sizes, its format, and what it computes.
import { checkValue, oneOf, withoutUndefined } from "@llmkit/core";
import { bytesPerElement, type DType } from "@llmkit/tensor";
import { type Activation, activationKinds } from "./activation.js";
import { ExpertError } from "./error.js";
import { modelOptions } from "./option-table.js";
import { seededLayout } from "./quantized/formats.js";
import { fitsRows, type QuantizedLayout, rowBytes, rowMultiple } from "./quantized/layout.js";
import { formatsInMix, isQuantized } from "./weight-format.js";

export const matrices = ["gate", "up", "down"] as const;
export type MatrixName = (typeof matrices)[number];

export interface ExpertShape {
  readonly hiddenSize: number;
  readonly intermediateSize: number;
  /** The dtype of a model's hidden states, and of its weights unless `weightFormat` is given. An input may have any. */
  readonly dtype: DType;
  /** A `WeightFormat`. For a checkpoint that mixes formats it is all of theirs, as in `q4_k+q6_k`. */
  readonly weightFormat?: string;
  /** The seeded weights of a row that share a scale, where that is not the format's usual number. */
  readonly groupSize?: number;
  /** The default is plain SiLU. */
  readonly activation?: Activation;
  readonly hasBiases?: boolean;
  /** The size of the weights in their own formats, where a checkpoint decides it. */
  readonly storedBytes?: number;
}

/** How one matrix is held. */
export type MatrixFormat = DType | QuantizedLayout;

/** The fields of an `ExpertShape` alone. */
export function shapeOf(shape: ExpertShape): ExpertShape {
  const { hiddenSize, intermediateSize, dtype, weightFormat, groupSize, activation, hasBiases, storedBytes } =
    shape;
  return withoutUndefined({
    hiddenSize,
    intermediateSize,
    dtype,
    weightFormat: weightFormat === dtype ? undefined : weightFormat,
    groupSize,
    activation,
    hasBiases,
    storedBytes,
  }) as ExpertShape;
}

/** Throws `invalid-option` for a size out of range, or an unknown format or activation. */
export function checkShape(given: ExpertShape): ExpertShape {
  const shape = shapeOf(given);
  for (const option of ["hiddenSize", "intermediateSize"] as const) {
    checkValue(option, modelOptions[option].type, shape[option], ExpertError);
  }
  checkValue("dtype", modelOptions.dtype.type, shape.dtype, ExpertError);
  for (const format of formatsInMix(String(shape.weightFormat ?? shape.dtype))) {
    checkValue("weightFormat", modelOptions.weightFormat.type, format, ExpertError);
  }
  checkValue("groupSize", modelOptions.hiddenSize.type, shape.groupSize ?? 1, ExpertError);
  checkValue("activation", oneOf(activationKinds), shape.activation?.kind ?? "silu", ExpertError);
  return shape;
}

export function matricesOf({ activation }: Pick<ExpertShape, "activation">): readonly MatrixName[] {
  return activation?.kind === "relu2" ? ["up", "down"] : matrices;
}

export function matrixShape(shape: ExpertShape, matrix: MatrixName): [rows: number, columns: number] {
  const { hiddenSize, intermediateSize } = shape;
  return matrix === "down" ? [hiddenSize, intermediateSize] : [intermediateSize, hiddenSize];
}

/** How a matrix is held where no checkpoint decides. Throws `invalid-option` if the format cannot hold its rows. */
export function seededFormatOf(shape: ExpertShape, matrix: MatrixName): MatrixFormat {
  const given = shape.weightFormat ?? shape.dtype;
  const format = checkValue("weightFormat", modelOptions.weightFormat.type, given, ExpertError);
  if (!isQuantized(format)) return format;
  const [, columns] = matrixShape(shape, matrix);
  const layout = seededLayout(format, columns, shape.groupSize);
  if (fitsRows(layout, columns)) return layout;
  const need = `rows and groups of a multiple of ${rowMultiple(layout)} weights`;
  const found = `${matrix} has rows of ${columns} in groups of ${layout.groupSize}`;
  throw ExpertError.blameOption("weightFormat", `${format} needs ${need}, but ${found}`);
}

export function nameOfFormat(format: MatrixFormat): string {
  return typeof format === "string" ? format : format.format;
}

export function matrixBytes(shape: ExpertShape, matrix: MatrixName, format: MatrixFormat): number {
  const [rows, columns] = matrixShape(shape, matrix);
  return rows * (typeof format === "string" ? columns * bytesPerElement(format) : rowBytes(format, columns));
}

/** The size of the weights in their own formats, or else in `widenedTo`. */
export function weightBytes(shape: ExpertShape, widenedTo?: DType): number {
  if (shape.storedBytes !== undefined && !widenedTo) return shape.storedBytes;
  let bytes = 0;
  for (const matrix of matricesOf(shape)) {
    bytes += matrixBytes(shape, matrix, widenedTo ?? seededFormatOf(shape, matrix));
  }
  return bytes;
}

/** Counts a multiply and an add for each weight. The activation, under 0.1% at usual sizes, is not counted. */
export function flopsPerToken(shape: ExpertShape): number {
  return 2 * matricesOf(shape).length * shape.hiddenSize * shape.intermediateSize;
}
