import type { Warning } from "@llmkit/results";
import type { Tensor } from "@llmkit/tensor";
import type { ExpertShape, ExpertWeights } from "../weights.js";

export type BackendName = "native" | "tfjs" | "wasm";
export const backendNames: readonly BackendName[] = ["native", "tfjs", "wasm"];

export type KernelName = "avx512-bf16" | "avx512" | "avx2" | "neon" | "portable";
export const kernelNames: readonly KernelName[] = ["avx512-bf16", "avx512", "avx2", "neon", "portable"];

export interface BackendOptions {
  /** Default `auto`: tfjs where it has a GPU, else the fastest that loads. A named one that is missing throws. */
  backend?: BackendName | "auto";
  /** `auto` (default), `cpu`, `cuda` or `cuda:N`. */
  device?: string;
  /** Default: the CPUs that the affinity mask and the cgroup quota allow. */
  computeThreads?: number;
  /** A native kernel to use in place of the fastest. */
  kernel?: KernelName;
  signal?: AbortSignal;
}

/** Weights that a backend holds. They stay until it closes. */
export interface Expert extends ExpertShape {
  readonly kernel: string;
  /** The size of the weights as this backend stores them. */
  readonly weightBytes: number;
}

export interface Job {
  expert: Expert;
  /** Any dtype and shape whose last dimension is the expert's hidden size. */
  input: Tensor;
}

export interface Pass {
  /** One for each job, in its input's dtype and shape. */
  outputs: Tensor[];
  /** From the start of the work until its results are in host memory. */
  computeMs: number;
}

export interface Backend {
  readonly name: BackendName;
  /** `cpu` or `cuda:N`. */
  readonly device: string;
  readonly computeThreads: number;
  /** Fallbacks taken and hardware left unused. */
  readonly warnings: readonly Warning[];
  load(weights: ExpertWeights, options?: { signal?: AbortSignal }): Promise<Expert>;
  /** Computes off the event loop. Jobs for one expert share one read of its weights. Calls run in turn. */
  run(jobs: readonly Job[]): Promise<Pass>;
  close(): Promise<void>;
}

/** What each backend implements. `wrapDriver` checks the arguments and makes one call at a time. */
export interface Driver {
  name: BackendName;
  device: string;
  /** Host memory that loading such an expert takes. */
  hostBytes(shape: ExpertShape): number;
  load(weights: ExpertWeights, signal?: AbortSignal): Promise<DriverExpert>;
  close(): Promise<void>;
}

export interface DriverExpert {
  kernel: string;
  weightBytes: number;
  forward(inputs: Tensor[]): Promise<Pass>;
}
