import type { Warning } from "@llmkit/results";
import type { Tensor } from "@llmkit/tensor";
import type { ExpertShape, ExpertWeights } from "../weights.js";

/** What a model's routed experts look like. */
export interface Layout extends ExpertShape {
  /** The routed experts in each MoE layer. */
  numExperts: number;
  topK: number;
  /** The numbers of the layers that have routed experts. */
  moeLayers: number[];
}

/** The weights that share one scale in an FP8 checkpoint. */
export interface Fp8Block {
  rows: number;
  columns: number;
}

export interface MoeModel extends Layout {
  fp8Block?: Fp8Block;
  warnings: Warning[];
}

/** The part of a model that one server holds: these experts, in each of these layers. */
export interface Holding {
  layers: readonly number[];
  experts: readonly number[];
}

/** Where each expert's weights come from: a seed or a checkpoint. */
export interface WeightSource {
  /** Finish reading one expert before reading the next. */
  weightsOf(layer: number, expert: number): Promise<ExpertWeights>;
  close(): Promise<void>;
}

/**
 * Reads as many rows as `into` has room for, from the matrix at `stackIndex` of a checkpoint's tensor.
 * A tensor that is one matrix has only the index 0. The result may use `into`'s memory.
 */
export type RowReader = (stackIndex: number, firstRow: number, into: Float32Array) => Promise<Tensor>;
