// The functions of native/addon.cc. It refuses a dtype, a weight format, a kernel or a matrix that it does not know.
import { messageOf } from "@llmkit/core";
import { loadAddon } from "@llmkit/system";
import type { DType } from "@llmkit/tensor";
import { packageFolder } from "../assets.js";
import { ExpertError } from "../error.js";
import type { WeightFormat } from "../weight-format.js";
import type { MatrixName } from "../weights.js";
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

export interface NativeAddon {
  /** The kernels that this CPU can run for the format, fastest first. */
  kernels(format: WeightFormat): KernelName[];
  /** With no `cpus`, threads are not pinned and `node` is ignored. */
  open(threads: number, cpus: Int32Array, node: number): NativeEngine;
  /** Returns the new expert's number. Its weights are zero until `setRows` gives them. */
  addExpert(
    engine: NativeEngine,
    format: WeightFormat,
    kernel: KernelName,
    hiddenSize: number,
    intermediateSize: number,
  ): number;
  setRows(engine: NativeEngine, expert: number, matrix: MatrixName, firstRow: number, rows: Uint8Array): void;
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
