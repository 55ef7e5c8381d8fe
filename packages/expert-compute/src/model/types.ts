import type { ExpertQuantization } from "@llmkit/model";
import type { Warning } from "@llmkit/results";
import type { DType } from "@llmkit/tensor";
import type { Activation } from "../activation.js";
import type { ExpertShape } from "../shape.js";
import type { ExpertWeights } from "../weights.js";

/** What a model's routed experts look like. Where its layers differ, `storedBytes` is that of the largest expert. */
export interface Layout extends ExpertShape {
  /** The routed experts in each MoE layer. */
  numExperts: number;
  topK: number;
  /** The numbers of the layers that have routed experts. */
  moeLayers: number[];
}

/** How the experts of one of a checkpoint's layers are held. */
export interface LayerFormat {
  layer: number;
  weightFormat: string;
  /** The size of one expert. */
  storedBytes: number;
}

export interface MoeModel extends Layout {
  /** What the config says of a safetensors checkpoint's format. */
  quantization?: ExpertQuantization;
  /** What a checkpoint's matrices of each kind are turned into. A kind that is left out stays as it is stored. */
  conversion?: { floats?: DType; quantized?: DType };
  /** For each layer of a checkpoint that is on this machine. */
  layerFormats?: LayerFormat[];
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

/** One expert as a checkpoint's files hold it. */
export interface StoredExpert extends Required<Pick<ExpertWeights, "stored" | "biases">> {
  /** Where the layer has one of its own. */
  activation?: Activation;
}

/** The open files of a checkpoint in either format. */
export interface CheckpointFiles {
  /** Finds and checks an expert's tensors. It reads none of their weights. */
  find(layer: number, expert: number): Promise<StoredExpert>;
  /** An expert for each file that holds some of the layer's. */
  sampleExperts(layer: number): number[];
  close(): Promise<void>;
}
