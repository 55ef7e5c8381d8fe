import type { Tensor } from "@llmkit/tensor";
import type { ExpertShape } from "../shape.js";
import type { ExpertWeights } from "../weights.js";
import type { BackendName } from "./names.js";

/** What each backend implements. `wrapDriver` checks the arguments and makes one call at a time. */
export interface Driver {
  name: BackendName;
  device: string;
  /** The GPU's L2 cache, where the driver knows it. */
  cacheBytes?: number;
  /** The host memory that loading `count` experts of this shape takes. */
  hostBytes(shape: ExpertShape, count: number): number;
  /** Throws `insufficient-memory` unless they fit in the GPU's memory. */
  checkDeviceRoom?(shape: ExpertShape, count: number): void;
  load(weights: ExpertWeights, signal?: AbortSignal): Promise<DriverExpert>;
  /** Fills the outputs, and returns the milliseconds that it took. After an abort they may be unfinished. */
  forward(jobs: readonly DriverJob[], signal?: AbortSignal): Promise<number>;
  close(): Promise<void>;
}

export interface DriverExpert {
  /** What the driver calls this expert in a job's `slots`. */
  number: number;
  kernel: string;
  weightBytes: number;
}

/** In `Routing.ids` and `DriverJob.slots`, a slot that goes through no expert. */
export const SKIPPED_SLOT = -1;

/** A checked job of at least one token. */
export interface DriverJob {
  input: Tensor;
  /** A driver's number for an expert, or `SKIPPED_SLOT`. Every token has the same number of slots. */
  slots: Int32Array;
  weights?: Float32Array;
  /** A row for each token where there are weights, and else for each slot. */
  output: Tensor;
}
