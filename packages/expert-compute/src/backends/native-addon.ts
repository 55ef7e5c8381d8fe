// The functions of native/addon.cc and native/cuda/binding.cc. They refuse a dtype, a weight type, a kernel or a matrix
// that they do not know.
import { messageOf } from "@llmkit/core";
import { loadAddon } from "@llmkit/system";
import type { DType } from "@llmkit/tensor";
import type { Activation } from "../activation.js";
import { packageFolder } from "../assets.js";
import { ExpertError } from "../error.js";
import type { CodeType } from "../quantized/codes.js";
import type { QuantizedLayout, QuantizedRows } from "../quantized/layout.js";
import type { MatrixName } from "../shape.js";
import type { DriverJob } from "./driver.js";
import type { KernelName } from "./names.js";

const NO_ROUTING_WEIGHTS = new Float32Array(0);

/** An opaque handle to some experts, and to the threads or the GPU that compute them. */
export type NativeEngine = { readonly brand: "native-engine" };

/** A job is a tuple, because Node-API reads an element faster than a named property. `JobField` has the same order. */
type NativeJob = [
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

/** What the CPU's engine and the GPU's both do. */
interface EngineFunctions {
  /** Resolves with the milliseconds that the pass took. Calls must not overlap. */
  forward(engine: NativeEngine, jobs: NativeJob[]): Promise<number>;
  /** Makes the running pass end early, with its outputs unfinished. */
  cancel(engine: NativeEngine): void;
  close(engine: NativeEngine): void;
}

export interface NativeAddon extends EngineFunctions {
  /** The kernels that this CPU can run for such a matrix with rows of `columns`, fastest first. */
  kernels(matrix: NativeMatrix, columns: number): KernelName[];
  /** With no `cpus`, threads are not pinned and `node` is ignored. */
  open(threads: number, cpus: Int32Array, node: number): NativeEngine;
  /** Returns the new expert's number. Its weights are zero until `setRows` gives them. */
  addExpert(engine: NativeEngine, expert: NativeExpert): number;
  setRows(engine: NativeEngine, expert: number, matrix: MatrixName, firstRow: number, rows: NativeRows): void;
  cuda: CudaAddon;
}

/** Each is a path, or a file name for the system's loader to find. */
export interface CudaLibraries {
  driver: string;
  cublas: string;
  nvrtc: string;
}

interface CudaExpert {
  hiddenSize: number;
  intermediateSize: number;
  dtype: DType;
  activation: Activation;
  /** Those of each matrix in a row, or none. */
  biases: Float32Array;
}

export interface CudaAddon extends EngineFunctions {
  /** Throws the loader's error. A library stays loaded. */
  loadLibrary(path: string): void;
  /** Starts the driver, which fails if it shows no GPU. */
  driverVersion(path: string): number;
  /** Compiles the `kernels.cu` in `kernelFolder` for this GPU. */
  open(options: CudaLibraries & { deviceIndex: number; kernelFolder: string }): NativeEngine;
  cublasVersion(engine: NativeEngine): number;
  cacheBytes(engine: NativeEngine): number;
  freeBytes(engine: NativeEngine): number;
  /** Returns the new expert's number. Its weights are undefined until `setRows` gives them, in its dtype. */
  addExpert(engine: NativeEngine, expert: CudaExpert): number;
  setRows(engine: NativeEngine, expert: number, matrix: MatrixName, firstRow: number, rows: Uint8Array): void;
}

export function loadNativeAddon(): NativeAddon {
  try {
    return loadAddon(packageFolder, "expert-compute");
  } catch (cause) {
    throw new ExpertError("backend-unavailable", messageOf(cause), { cause, option: "backend" });
  }
}

/** `Driver.forward` for either engine. */
export function runNativePass(
  addon: EngineFunctions,
  engine: NativeEngine,
  jobs: readonly DriverJob[],
  signal?: AbortSignal,
): Promise<number> {
  const cancel = (): void => addon.cancel(engine);
  const pass = addon.forward(engine, jobs.map(toNativeJob));
  signal?.addEventListener("abort", cancel);
  return pass.finally(() => signal?.removeEventListener("abort", cancel));
}

function toNativeJob({ input, output, slots, weights = NO_ROUTING_WEIGHTS }: DriverJob): NativeJob {
  const hiddenSize = input.shape[input.shape.length - 1];
  return [input.dtype, hiddenSize, input.data, output.data, slots, weights];
}
