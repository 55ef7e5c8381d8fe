// Places a model on the GPUs of one replica: what each GPU holds, and the work that does not depend on the batch.
import { GIB } from "@llmkit/core";
import { ModelError } from "../error.js";
import type { GpuSheet } from "../gpus.js";
import { type KvCache, kvCache } from "../kv-cache.js";
import type { KvDtype, WeightDtype } from "../option-table.js";
import type { AttentionLayer, ModelShape, WeightSizes } from "../shape.js";
import { weightBytes, weightSizes, withWeightDtype } from "../weights.js";
import { type AttentionWork, attentionWork } from "./attention-work.js";

/** Servers fill this share of a GPU's memory, and keep `ACTIVATION_BYTES` of it for activations. */
const MEMORY_SHARE = 0.9;
const ACTIVATION_BYTES = 2 * GIB;

export interface PlacementOptions {
  gpu: GpuSheet;
  /** Default 1. The routed experts are split over all the GPUs. */
  gpus?: number;
  /**
   * The number of attention data-parallel groups. Each attends to its own requests, and holds a copy of the
   * weights other than the routed experts. Default 1.
   */
  attentionDp?: number;
  /** The number of groups of GPUs that each hold whole experts. Default 1, which splits every expert over all. */
  expertParallel?: number;
  /** Default: the config's. */
  weightDtype?: WeightDtype;
  kvDtype?: KvDtype;
}

/** How one GPU's memory is used. The parts add up to all of it. */
export interface GpuMemory {
  expertBytes: number;
  otherWeightBytes: number;
  /** Activations, CUDA graphs, and the share that servers leave free. */
  reservedBytes: number;
  /** It is negative where the weights do not fit. */
  kvBytes: number;
}

export interface Placement {
  /** The model, with its weights in the format that was asked for. */
  shape: ModelShape;
  gpu: GpuSheet;
  gpus: number;
  attentionDp: number;
  expertParallel: number;
  /** The GPUs of one attention group. */
  tensorParallel: number;
  weights: WeightSizes;
  /** What one GPU caches for a request. */
  cache: KvCache;
  memory: GpuMemory;
  attention: AttentionWork;
  /** How many blocks of each kind a token passes through. `all` counts attention and feed-forward blocks. */
  blocks: Record<"all" | "latent" | "sparse" | "linear", number>;
}

export function placeModel(model: ModelShape, options: PlacementOptions): Placement {
  const { gpu, gpus = 1, attentionDp = 1, expertParallel = 1, weightDtype, kvDtype } = options;
  checkDivides(
    attentionDp,
    gpus,
    "attentionDp",
    `an attention DP size of ${attentionDp} does not divide ${gpus} GPUs`,
  );
  const expertProblem = `an expert-parallel size of ${expertParallel} does not divide`;
  checkDivides(expertParallel, gpus, "expertParallel", `${expertProblem} ${gpus} GPUs`);
  const experts = model.isMoe ? `the model's ${model.routedExperts} experts` : "a model that has no experts";
  checkDivides(expertParallel, model.routedExperts || 1, "expertParallel", `${expertProblem} ${experts}`);

  const shape = weightDtype ? withWeightDtype(model, weightDtype) : model;
  const tensorParallel = gpus / attentionDp;
  const cache = kvCache(shape, { dtype: kvDtype, tensorParallel });
  const { routedExperts, other } = weightBytes(shape);
  const expertBytes = routedExperts / gpus;
  const otherWeightBytes = other / tensorParallel;
  const reservedBytes = (1 - MEMORY_SHARE) * gpu.memoryBytes + ACTIVATION_BYTES;
  const kvBytes = gpu.memoryBytes - expertBytes - otherWeightBytes - reservedBytes;
  const count = (isCounted: (layer: AttentionLayer) => boolean): number =>
    shape.attention.filter(isCounted).length;
  return {
    shape,
    gpu,
    gpus,
    attentionDp,
    expertParallel,
    tensorParallel,
    weights: weightSizes(shape),
    cache,
    memory: { expertBytes, otherWeightBytes, reservedBytes, kvBytes },
    attention: attentionWork(shape, cache),
    blocks: {
      all: count(({ kind }) => kind !== "none") + shape.feedForwardLayers,
      latent: count(({ kind }) => kind === "mla" || kind === "compressed"),
      sparse: count((layer) => "sparse" in layer && Boolean(layer.indexHeadDim)),
      linear: count(({ kind }) => kind === "linear"),
    },
  };
}

function checkDivides(size: number, total: number, option: string, message: string): void {
  if (Number.isInteger(size) && size >= 1 && total % size === 0) return;
  throw new ModelError("invalid-argument", message, { option });
}
