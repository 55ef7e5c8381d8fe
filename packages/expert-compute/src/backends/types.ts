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
  /** Default: the CPUs that the affinity mask, the cgroup quota and `numaNode` allow. */
  computeThreads?: number;
  /** A native kernel to use in place of the fastest. */
  kernel?: KernelName;
  /** Keeps the compute threads and the weights on this node. Native backend only, on Linux. */
  numaNode?: number;
  signal?: AbortSignal;
}

/** Weights that a backend holds. They stay until it closes. */
export interface Expert extends ExpertShape {
  readonly kernel: string;
  /** The size of the weights as this backend stores them. */
  readonly weightBytes: number;
}

/** Which experts each token goes through. */
export interface Routing {
  /** The slots of each token. */
  topK: number;
  /** An expert for each slot, or -1 to skip it. */
  ids: Int32Array;
  /** One for each slot. */
  weights?: Float32Array;
}

export type Job =
  | {
      expert: Expert;
      /** Any dtype and shape whose last dimension is the expert's hidden size. The output has the same. */
      input: Tensor;
    }
  | {
      /** By id. Only those that the routing names must be there. */
      experts: readonly (Expert | undefined)[];
      /** `[tokens, hidden]`. */
      input: Tensor;
      /** With weights, the output is each token's weighted sum. Without, it is `[tokens, topK, hidden]`. */
      routing: Routing;
    };

export interface Pass {
  /** One for each job, in its input's dtype. */
  outputs: Tensor[];
  /** From the start of the work until its results are in host memory. */
  computeMs: number;
  /** The experts that got at least one token. */
  expertsRead: number;
}

export interface Backend {
  readonly name: BackendName;
  /** `cpu` or `cuda:N`. */
  readonly device: string;
  readonly computeThreads: number;
  /** Fallbacks taken and hardware left unused. */
  readonly warnings: readonly Warning[];
  /** Throws `insufficient-memory` unless that many more such experts would fit. */
  checkRoom(shape: ExpertShape, count: number): void;
  load(weights: ExpertWeights, options?: { signal?: AbortSignal }): Promise<Expert>;
  /** Computes off the event loop. Tokens for one expert share one read of its weights. Calls run in turn. */
  run(jobs: readonly Job[], options?: { signal?: AbortSignal }): Promise<Pass>;
  close(): Promise<void>;
}

/** What each backend implements. `wrapDriver` checks the arguments and makes one call at a time. */
export interface Driver {
  name: BackendName;
  device: string;
  /** Host memory that loading `count` such experts takes. */
  hostBytes(shape: ExpertShape, count: number): number;
  load(weights: ExpertWeights, signal?: AbortSignal): Promise<DriverExpert>;
  /** Fills the outputs, and returns the milliseconds that it took. After an abort they may be unfinished. */
  forward(work: readonly Work[], signal?: AbortSignal): Promise<number>;
  close(): Promise<void>;
}

export interface DriverExpert {
  number: number;
  kernel: string;
  weightBytes: number;
}

/** A checked job of at least one token. */
export interface Work {
  input: Tensor;
  /** The same count for each token: a driver's number for an expert, or -1. */
  slots: Int32Array;
  weights?: Float32Array;
  /** A row for each token where there are weights, and else for each slot. */
  output: Tensor;
}
