// The functions of native/addon.cc. It refuses a dtype, a weight type, a kernel or a matrix that it does not know.
import { messageOf } from "@llmkit/core";
import { loadAddon } from "@llmkit/system";
import type { DType } from "@llmkit/tensor";
import type { Activation } from "../activation.js";
import { packageFolder } from "../assets.js";
import { ExpertError } from "../error.js";
import type { CodeType } from "../quantized/codes.js";
import type { QuantizedLayout, QuantizedRows } from "../quantized/layout.js";
import type { MatrixName } from "../shape.js";
import type { KernelName } from "./names.js";

/** An opaque handle to the addon's threads and experts. */
type NativeEngine = { readonly brand: "native-engine" };

/** A job is a tuple, because Node-API reads an element faster than a named property. `JobField` has the same order. */
export type NativeJob = [
  dtype: DType,
  hiddenSize: number,
  input: Uint8Array,
  output: Uint8Array,
  slots: Int32Array,
  /** Empty for a job without routing weights. */
  weights: Float32Array,
];

/** How one matrix is to be held. Only quantised weights have more than a type and a kernel. */
export interface NativeMatrix extends Partial<Pick<QuantizedLayout, "groupSize" | "scaleType" | "minType">> {
  weightType: DType | CodeType;
  kernel?: KernelName;
  factor?: number;
  inputOrder?: Int32Array;
  bias?: Float32Array;
}

export interface NativeExpert extends Partial<Record<MatrixName, NativeMatrix>> {
  hiddenSize: number;
  intermediateSize: number;
  activation: Activation;
}

export interface NativeRows extends Partial<Omit<QuantizedRows, "codes">> {
  /** Floats, or a byte for each code. */
  weights: Uint8Array;
}

export interface NativeAddon {
  /** The kernels that this CPU can run for such a matrix with rows of `columns`, fastest first. */
  kernels(matrix: NativeMatrix, columns: number): KernelName[];
  /** With no `cpus`, threads are not pinned and `node` is ignored. */
  open(threads: number, cpus: Int32Array, node: number): NativeEngine;
  /** Returns the new expert's number. Its weights are zero until `setRows` gives them. */
  addExpert(engine: NativeEngine, expert: NativeExpert): number;
  setRows(engine: NativeEngine, expert: number, matrix: MatrixName, firstRow: number, rows: NativeRows): void;
  /** Resolves with the milliseconds that the pass took. Calls must not overlap. */
  forward(engine: NativeEngine, jobs: NativeJob[]): Promise<number>;
  /** Makes the running pass end early, with its outputs unfinished. */
  cancel(engine: NativeEngine): void;
  close(engine: NativeEngine): void;
}

export function loadNativeAddon(): NativeAddon {
  try {
    return loadAddon(packageFolder, "expert-compute");
  } catch (cause) {
    throw new ExpertError("backend-unavailable", messageOf(cause), { cause, option: "backend" });
  }
}
