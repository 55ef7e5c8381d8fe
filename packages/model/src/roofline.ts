// A step's time from bytes and FLOPs. Each part takes the longer of its memory time and its compute time.
import { BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import type { GpuSheet } from "./gpus.js";
import { kvBytesFor, kvCache } from "./kv-cache.js";
import type { AttentionLayer, KvDtype, ModelShape } from "./shape.js";
import { type WeightDtype, weightBytes, weightSizes, withWeightDtype } from "./weights.js";

// The shares of the data sheet that kernels reach.
const BANDWIDTH_SHARE = 0.85;
const FLOPS_SHARE = { plain: 0.6, fp8: 0.5 };
// Small kernels and their gaps; the scheduler and the sampler; and a collective's latency.
const LAYER_S = 50e-6;
const STEP_S = 500e-6;
const SEQUENCE_S = 15e-6;
const COLLECTIVE_S = 5e-6;
// Tokenising, scheduling and launching a prefill, which no graph covers.
const REQUEST_S = 10e-3;
// Servers fill this share of the memory, and keep some of that for activations.
const MEMORY_SHARE = 0.9;
const ACTIVATION_BYTES = 2 * 2 ** 30;

export interface RooflineOptions {
  gpu: GpuSheet;
  /** Default 1. The routed experts are split over all of them. */
  gpus?: number;
  /** Groups that each attend to their own requests, with a copy of the other weights. Default 1. */
  attentionDp?: number;
  /** Default: the config's. */
  weightDtype?: WeightDtype;
  kvDtype?: KvDtype;
}

export interface Roofline {
  /** Over all groups. 0 if the weights do not fit. */
  kvTokens: number;
  /** On each GPU. */
  weightBytes: number;
  /** One step for `batch` requests over all groups, each with `context` tokens. */
  decodeMs(batch: number, context: number): number;
  /** The first token of one request in each group. */
  prefillMs(tokens: number): number;
}

export function roofline(config: ModelShape, options: RooflineOptions): Roofline {
  const { gpu, gpus = 1, attentionDp = 1, weightDtype, kvDtype } = options;
  if (!(Number.isInteger(attentionDp) && attentionDp >= 1 && gpus % attentionDp === 0))
    throw new ModelError(
      "invalid-argument",
      `an attention DP size of ${attentionDp} does not divide ${gpus} GPUs`,
    );
  const shape = weightDtype ? withWeightDtype(config, weightDtype) : config;
  const groupGpus = gpus / attentionDp;
  const cache = kvCache(shape, { dtype: kvDtype, tensorParallel: groupGpus });
  const { routedExperts, other } = weightBytes(shape);
  const sizes = weightSizes(shape);
  // A step reads the whole of the output layer, one row of the input table, and no vision tower.
  const denseReadBytes = sizes.layerBytes + (sizes.outputBytes || sizes.embeddingBytes);
  const { layers, hiddenSize, embeddingParams, layerParams, topK } = shape;

  const bandwidth = BANDWIDTH_SHARE * gpu.bandwidthBytesPerS;
  const plainFlops = FLOPS_SHARE.plain * gpu.flops;
  // Weights of 4 bits are widened before they are multiplied.
  const eightBitFlops = gpu.fp8Flops ? FLOPS_SHARE.fp8 * gpu.fp8Flops : plainFlops;
  const denseFlops = sizes.hasEightBitLayers ? eightBitFlops : plainFlops;
  const expertFlops = sizes.hasEightBitExperts ? eightBitFlops : plainFlops;
  const bound = (bytes: number, operations: number, rate: number): number =>
    Math.max(bytes / bandwidth, operations / rate);

  /** The weights' and the collectives' time for `tokens` in each group, of which `sampled` get logits. */
  function weightsS(tokens: number, sampled: number): number {
    const denseOperations = 2 * (tokens * layerParams + sampled * embeddingParams);
    const dense = bound(denseReadBytes, denseOperations, denseFlops) / groupGpus;
    const share = shape.isMoe ? topK / shape.routedExperts : 0;
    const all = tokens * attentionDp;
    // With even routing, this share of the experts gets at least one token.
    const touched = 1 - (1 - share) ** all;
    const routed =
      bound(touched * routedExperts, 2 * all * share * shape.routedExpertParams, expertFlops) / gpus;
    const ringBytes = (2 * (gpus - 1) * tokens * hiddenSize * BYTES[shape.dtype]) / gpus;
    const collectives = gpus > 1 ? 2 * layers * (COLLECTIVE_S + ringBytes / gpu.linkBytesPerS) : 0;
    return dense + routed + collectives + layers * LAYER_S + STEP_S;
  }

  const attentionFlops = (pairsOf: (window: number) => number, isDecode: boolean): number =>
    shape.attention.reduce((sum, layer) => sum + pairsOf(windowOf(layer)) * widthOf(layer, isDecode), 0) *
    ((2 * shape.attentionHeads) / groupGpus);

  const onEachGpu = routedExperts / gpus + other / groupGpus;
  const room = MEMORY_SHARE * gpu.memoryBytes - onEachGpu - ACTIVATION_BYTES;
  return {
    kvTokens: attentionDp * Math.max(0, Math.floor(room / cache.bytesPerToken)),
    weightBytes: onEachGpu,
    decodeMs(batch, context) {
      const own = Math.ceil(batch / attentionDp);
      const operations = attentionFlops((window) => Math.min(window, context), true);
      // A linear layer's state is written back too.
      const attention =
        own * bound(kvBytesFor(cache, Math.round(context)) + cache.stateBytes, operations, plainFlops);
      return 1000 * (weightsS(own, own) + attention + own * SEQUENCE_S);
    },
    prefillMs(tokens) {
      const pairsOf = (window: number): number =>
        (tokens - Math.min(window, tokens) / 2) * Math.min(window, tokens);
      return 1000 * (weightsS(tokens, 1) + attentionFlops(pairsOf, false) / plainFlops + REQUEST_S);
    },
  };
}

function windowOf(layer: AttentionLayer): number {
  return (layer.kind === "gqa" && layer.window?.tokens) || Infinity;
}

/** What one head multiplies for each pair of tokens. Latent attention decodes in the latent space. */
function widthOf(layer: AttentionLayer, isDecode: boolean): number {
  if (layer.kind === "linear") return 0;
  if (layer.kind === "gqa") return layer.headDim + layer.valueHeadDim;
  return layer.ropeHeadDim + 2 * (isDecode ? layer.kvLoraRank : 128);
}
