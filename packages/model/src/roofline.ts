// Estimates the time of a decode step or a prefill with the roofline model (Williams, Waterman and Patterson, 2009):
// a piece of work takes the longer of the time to read its bytes and the time to compute its FLOPs.
//
// A step is the sum of three such pieces: the dense weights, the routed experts that its tokens reach, and
// attention. To these come fixed overheads and, with several GPUs, two ring all-reduces in each layer.
//
// The shares and overheads below were chosen with one measured profile in view, of a dense model on one H200.
// The README gives the error on other set-ups.
import { GIB } from "@llmkit/core";
import { DTYPE_BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import type { GpuSheet } from "./gpus.js";
import { kvBytesFor, kvCache } from "./kv-cache.js";
import type { KvDtype, WeightDtype } from "./option-table.js";
import type { AttentionLayer, ModelShape } from "./shape.js";
import { DEFAULT_MLA_HEAD_DIM } from "./weights/attention-matrices.js";
import { weightBytes, weightSizes, withWeightDtype } from "./weights.js";

// The shares of the data sheet's peaks that real kernels reach.
const BANDWIDTH_SHARE = 0.85;
const FLOPS_SHARE_16_BITS = 0.6;
const FLOPS_SHARE_FP8 = 0.5;

/** A layer's small kernels, and the gaps between kernels. */
const LAYER_OVERHEAD_S = 50e-6;
/** The scheduler and the sampler take this for each step, and `SEQUENCE_OVERHEAD_S` for each decoding request. */
const STEP_OVERHEAD_S = 500e-6;
const SEQUENCE_OVERHEAD_S = 15e-6;
/** Tokenising, scheduling and launching a prefill, which no CUDA graph covers. */
const PREFILL_OVERHEAD_S = 10e-3;
const ALL_REDUCE_LATENCY_S = 5e-6;
/** One all-reduce follows attention, and one follows the MLP or the experts. */
const ALL_REDUCES_PER_LAYER = 2;
const FLOPS_PER_MULTIPLY_ADD = 2;

/** Servers fill this share of a GPU's memory, and keep `ACTIVATION_BYTES` of it for activations. */
const MEMORY_SHARE = 0.9;
const ACTIVATION_BYTES = 2 * GIB;

export interface RooflineOptions {
  gpu: GpuSheet;
  /** Default 1. The routed experts are split over all the GPUs. */
  gpus?: number;
  /**
   * The number of attention data-parallel groups. Each attends to its own requests, and holds a copy of the
   * weights other than the routed experts. Default 1.
   */
  attentionDp?: number;
  /** Default: the config's. */
  weightDtype?: WeightDtype;
  kvDtype?: KvDtype;
}

export interface Roofline {
  /** The tokens that the KV cache holds, over all groups. It is 0 if the weights do not fit. */
  kvTokens: number;
  /** The weights on each GPU. */
  weightBytes: number;
  /** The time of one step for `batch` requests over all groups, each with `context` tokens. */
  decodeMs(batch: number, context: number): number;
  /** The time to the first token, for one request of `tokens` in each group. */
  prefillMs(tokens: number): number;
}

export function roofline(model: ModelShape, options: RooflineOptions): Roofline {
  const { gpu, gpus = 1, attentionDp = 1, weightDtype, kvDtype } = options;
  if (!(Number.isInteger(attentionDp) && attentionDp >= 1 && gpus % attentionDp === 0)) {
    throw new ModelError(
      "invalid-argument",
      `an attention DP size of ${attentionDp} does not divide ${gpus} GPUs`,
    );
  }
  const shape = weightDtype ? withWeightDtype(model, weightDtype) : model;
  const gpusPerGroup = gpus / attentionDp;
  const cache = kvCache(shape, { dtype: kvDtype, tensorParallel: gpusPerGroup });
  const weights = weightBytes(shape);
  const sizes = weightSizes(shape);

  const bandwidth = BANDWIDTH_SHARE * gpu.bandwidthBytesPerS;
  // Weights of 4 bits are widened before they are multiplied, so they compute at the 16-bit rate too.
  const rate16Bits = FLOPS_SHARE_16_BITS * gpu.flops;
  const rate8Bits = gpu.fp8Flops ? FLOPS_SHARE_FP8 * gpu.fp8Flops : rate16Bits;

  function rooflineS(bytes: number, flops: number, flopsPerS: number): number {
    return Math.max(bytes / bandwidth, flops / flopsPerS);
  }

  /** The dense weights' time for `tokens` in each group, of which `sampledTokens` get logits. */
  function denseS(tokens: number, sampledTokens: number): number {
    // A step reads the whole of the output layer, one row of the input table, and no vision tower.
    const bytes = sizes.layerBytes + (sizes.outputBytes || sizes.embeddingBytes);
    const flops =
      FLOPS_PER_MULTIPLY_ADD * (tokens * shape.layerParams + sampledTokens * shape.embeddingParams);
    return rooflineS(bytes, flops, sizes.layerKind === "8-bit" ? rate8Bits : rate16Bits) / gpusPerGroup;
  }

  function routedExpertsS(tokens: number): number {
    const sharePerToken = shape.isMoe ? shape.topK / shape.routedExperts : 0;
    const allTokens = tokens * attentionDp;
    // With even routing, this share of the experts gets at least one token.
    const shareRead = 1 - (1 - sharePerToken) ** allTokens;
    const flops = FLOPS_PER_MULTIPLY_ADD * allTokens * sharePerToken * shape.routedExpertParams;
    const rate = sizes.expertKind === "8-bit" ? rate8Bits : rate16Bits;
    return rooflineS(shareRead * weights.routedExperts, flops, rate) / gpus;
  }

  function allReducesS(tokens: number): number {
    if (gpus <= 1) return 0;
    // In a ring all-reduce, each of n GPUs sends 2 (n - 1) / n of the hidden states.
    const sentBytes = (2 * (gpus - 1) * tokens * shape.hiddenSize * DTYPE_BYTES[shape.dtype]) / gpus;
    return ALL_REDUCES_PER_LAYER * shape.layers * (ALL_REDUCE_LATENCY_S + sentBytes / gpu.linkBytesPerS);
  }

  /** All of a step's time except attention's. */
  function stepWithoutAttentionS(tokens: number, sampledTokens: number): number {
    const workS = denseS(tokens, sampledTokens) + routedExpertsS(tokens) + allReducesS(tokens);
    return workS + shape.layers * LAYER_OVERHEAD_S + STEP_OVERHEAD_S;
  }

  /** One request's attention on one GPU. `pairsIn` counts the query-key pairs of a layer with that window. */
  function attentionFlops(phase: Phase, pairsIn: (window: number) => number): number {
    const perHead = shape.attention.reduce(
      (total, layer) => total + pairsIn(windowOf(layer)) * multiplyAddsPerPair(layer, phase),
      0,
    );
    return perHead * ((FLOPS_PER_MULTIPLY_ADD * shape.attentionHeads) / gpusPerGroup);
  }

  const weightBytesPerGpu = weights.routedExperts / gpus + weights.other / gpusPerGroup;
  const kvBytesPerGpu = MEMORY_SHARE * gpu.memoryBytes - weightBytesPerGpu - ACTIVATION_BYTES;
  return {
    kvTokens: attentionDp * Math.max(0, Math.floor(kvBytesPerGpu / cache.bytesPerToken)),
    weightBytes: weightBytesPerGpu,
    decodeMs(batch, context) {
      const groupBatch = Math.ceil(batch / attentionDp);
      const flops = attentionFlops("decode", (window) => Math.min(window, context));
      // A linear layer's state counts twice, because it is read and then written back.
      const bytes = kvBytesFor(cache, Math.round(context)) + cache.stateBytes;
      const attentionS = groupBatch * rooflineS(bytes, flops, rate16Bits);
      const restS = stepWithoutAttentionS(groupBatch, groupBatch);
      return 1000 * (restS + attentionS + groupBatch * SEQUENCE_OVERHEAD_S);
    },
    prefillMs(tokens) {
      const flops = attentionFlops("prefill", (window) => causalPairs(tokens, window));
      return 1000 * (stepWithoutAttentionS(tokens, 1) + flops / rate16Bits + PREFILL_OVERHEAD_S);
    },
  };
}

type Phase = "prefill" | "decode";

/** The query-key pairs of a prompt in which each token attends to at most `window` tokens before it. */
function causalPairs(tokens: number, window: number): number {
  const span = Math.min(window, tokens);
  return (tokens - span / 2) * span;
}

function windowOf(layer: AttentionLayer): number {
  return (layer.kind === "gqa" && layer.window?.tokens) || Infinity;
}

/** What one head multiplies for one query-key pair: the score, and the value's share of the output. */
function multiplyAddsPerPair(layer: AttentionLayer, phase: Phase): number {
  if (layer.kind !== "gqa" && layer.kind !== "mla") return 0;
  if (layer.kind === "gqa") return layer.headDim + layer.valueHeadDim;
  // Latent attention decodes in the latent space, and prefills with expanded heads.
  const headDim = phase === "decode" ? layer.kvLoraRank : DEFAULT_MLA_HEAD_DIM;
  return layer.ropeHeadDim + 2 * headDim;
}
