import { ModelError } from "../error.js";
import type { Matrix } from "../weights/matrices.js";
import type { StorageFormat } from "./formats.js";

/** What a quantisation config says of the weights. */
export interface QuantizationScheme {
  /** Every format that the config names. It is empty where the config quantises only activations or the KV cache. */
  formats: StorageFormat[];
  /** Gives undefined for a matrix that stays in the model's dtype. */
  formatOf(matrix: Matrix): StorageFormat | undefined;
  /** The key that lists the modules to quantise, if the config has one. */
  includeList?: string;
}

/** What a scheme needs to know of the model. */
export interface SchemeContext {
  /** The bytes of a value in the model's dtype, which some formats keep their scales in. */
  modelDtypeBytes: number;
  isMoe: boolean;
  /** The model's `expert_dtype`, by which DeepSeek-V4 stores its experts in a format of their own. */
  expertDtype?: string;
}

/**
 * The error for weights that cannot be sized. The reader of the config catches it and keeps its message until a
 * weight size is asked for, since the KV cache can be sized without one.
 */
export function unknownSize(reason: string): ModelError {
  return new ModelError("unsupported-quantization", reason);
}

export function unknownFormat(key: string, value: unknown): ModelError {
  return unknownSize(`${key} ${JSON.stringify(value)} is not a known weight format`);
}

/** The linear layers of the decoder's blocks, which every method quantises unless it is told otherwise. */
export function isInBlock({ role }: Matrix): boolean {
  return role === "layer" || role === "expert";
}

export function isLinear(matrix: Matrix): boolean {
  return isInBlock(matrix) || matrix.role === "output";
}
