import { ModelError } from "../error.js";
import type { Matrix } from "../weights/matrices.js";
import type { Format } from "./formats.js";

/** What a quantisation config says of the weights. */
export interface Scheme {
  /** Every format that it names. None where it quantises only activations or the KV cache. */
  formats: Format[];
  /** Undefined for a matrix that stays in the model's dtype. */
  formatOf(matrix: Matrix): Format | undefined;
  /** The key that lists the modules to quantise, if the config has one. */
  includeList?: string;
}

/** What a scheme needs to know of the model. */
export interface SchemeContext {
  /** Of a value in the model's dtype, which some formats keep their scales in. */
  plainBytes: number;
  isMoe: boolean;
  /** The model's `expert_dtype`, by which DeepSeek-V4 stores its experts in a format of their own. */
  expertDtype?: string;
}

/** Thrown while a config is read. It is kept until a weight size is asked for, since KV shapes need none. */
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
