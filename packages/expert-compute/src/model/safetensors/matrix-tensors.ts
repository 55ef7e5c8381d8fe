// The tensors that hold one matrix of a safetensors checkpoint, and what the readers of all formats need of them.
import type { ExpertQuantization } from "@llmkit/model";
import { codeValues, E8M0_VALUES } from "../../quantized/codes.js";
import { fitsRows, type QuantizedLayout, rowMultiple, type ScaleType } from "../../quantized/layout.js";
import { badCheckpoint, unsupportedCheckpoint } from "../checkpoint-errors.js";
import { type FileTensor, floatDtypeOf, readBytes, readFloats } from "../file-tensor.js";
import type { Role } from "./naming.js";

export interface MatrixTensors extends Partial<Record<Role, FileTensor>> {
  values: FileTensor;
  /** The dimensions before those of a matrix: the count of experts in a stack, or none. */
  stack: number[];
  rows: number;
  columns: number;
  quantization?: ExpertQuantization;
}

/** Gives the scales, and refuses tensors beyond `otherRoles`, which the format would leave unused. */
export function scalesOf(tensors: MatrixTensors, ...otherRoles: Role[]): FileTensor {
  refuseOtherRoles(tensors, ["scales", ...otherRoles]);
  if (tensors.scales) return tensors.scales;
  throw badCheckpoint(`the checkpoint has no scales for ${tensors.values.name}`);
}

export function refuseOtherRoles(tensors: MatrixTensors, used: readonly Role[]): void {
  const roles = ["scales", "multiplier", "divisor", "zeroPoints", "groupIndex"] as const;
  const unused = roles.find((role) => tensors[role] && !used.includes(role));
  if (!unused) return;
  const { name, dtype } = tensors.values;
  throw unsupportedCheckpoint(`${name} is ${dtype} with ${tensors[unused]?.name}, which is no known format`);
}

export function scaleTypeOf(scales: FileTensor): ScaleType {
  // Writers that predate safetensors' F8_E8M0 store it as U8.
  if (scales.dtype === "F8_E8M0" || scales.dtype === "U8") return "e8m0";
  return scales.dtype === "F8_E4M3" ? "e4m3" : floatDtypeOf(scales);
}

/** Reads `count` scales, from the one at `first` on. */
export async function readScales(scales: FileTensor, first: number, count: number): Promise<Float32Array> {
  const type = scaleTypeOf(scales);
  if (type !== "e8m0" && type !== "e4m3") return readFloats(scales, first, count);
  const table = type === "e8m0" ? E8M0_VALUES : codeValues.e4m3;
  const bytes = await readBytes(scales, first, count);
  const values = new Float32Array(count);
  for (let i = 0; i < count; i++) values[i] = table[bytes[i]];
  return values;
}

/** Gives each weight a byte, where two neighbours share one with the first in its low half. */
export function unpackNibbles(packed: Uint8Array): Uint8Array {
  const codes = new Uint8Array(2 * packed.length);
  for (let i = 0; i < packed.length; i++) {
    codes[2 * i] = packed[i] & 0xf;
    codes[2 * i + 1] = packed[i] >> 4;
  }
  return codes;
}

export function requireFit({ values, columns }: MatrixTensors, layout: QuantizedLayout): QuantizedLayout {
  if (fitsRows(layout, columns)) return layout;
  const found = `rows of ${columns} in groups of ${layout.groupSize}`;
  const need = `${layout.format} is computed only in multiples of ${rowMultiple(layout)}`;
  throw unsupportedCheckpoint(`${values.name} has ${found}, and ${need}`);
}
