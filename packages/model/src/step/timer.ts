// Estimates the time of one step of an engine with the roofline model (Williams, Waterman and Patterson, 2009): a
// piece of work takes about the longer of the time to read its bytes and the time to compute its FLOPs.
//
// A step has three such pieces: the dense weights, the routed experts that its tokens reach, and attention. To these
// come the collectives, each block's small kernels, and the host's work. constants.ts explains each constant.
import { DTYPE_BYTES } from "../dtype.js";
import { type GpuSheet, isAmd } from "../gpus.js";
import type { MatrixKind } from "../shape.js";
import { FLOPS_PER_MULTIPLY_ADD } from "./attention-work.js";
import type { StepConstants } from "./constants.js";
import type { Placement } from "./placement.js";

const MS_PER_S = 1000;
const US_PER_MS = 1000;
// No measured run has more GPUs than one link joins, or GPUs on PCIe, so these three are not fitted.
const DEFAULT_LINKED_GPUS = 8;
/** Each GPU has a 400 Gbit/s port for traffic that leaves its machine. */
const NETWORK_BYTES_PER_S = 50e9;
/** A collective over PCIe or a network takes this many times as long to start. */
const SLOW_LINK_LATENCY_FACTOR = 3;

/** What the busiest attention group does in a step. The other groups wait for it. */
export interface StepWork {
  /** The requests that each get one token, and their mean context. */
  decodes: number;
  decodeContext: number;
  /** The prompt tokens, and the mean number of tokens that come before one of them. */
  prefillTokens: number;
  prefillContext: number;
  /** The tokens of all the groups together. Default: every group has as many as this one. */
  allTokens?: number;
}

/** Where a step's time goes, in milliseconds. */
export interface StepParts {
  dense: number;
  experts: number;
  attention: number;
  collectives: number;
  smallKernels: number;
  /** Scheduling and sampling, and any time that the GPU waits for its kernels to be launched. */
  host: number;
}

interface MatrixSpeed {
  bytesPerMs: number;
  flopsPerMs: number;
}

export class StepTimer {
  readonly #placement: Placement;
  readonly #constants: StepConstants;
  readonly #bytesPerMs: number;
  readonly #dense: MatrixSpeed;
  readonly #experts: MatrixSpeed;
  readonly #cache: MatrixSpeed;
  readonly #hiddenBytes: number;
  readonly #smallKernelsMs: number;
  readonly #launchMs: number;

  constructor(placement: Placement, constants: StepConstants) {
    const { gpu, shape, weights, blocks } = placement;
    this.#placement = placement;
    this.#constants = constants;
    this.#bytesPerMs = gpu.bandwidthBytesPerS / MS_PER_S;
    this.#dense = this.#speedOf(weights.layerKind, constants.weightBandwidthShare, 1);
    this.#experts = this.#speedOf(
      weights.expertKind,
      constants.expertBandwidthShare,
      constants.expertFlopsShare,
    );
    this.#cache = {
      bytesPerMs: constants.cacheBandwidthShare * this.#bytesPerMs,
      flopsPerMs: (constants.attentionFlopsShare * gpu.flops) / MS_PER_S,
    };
    this.#hiddenBytes = shape.hiddenSize * DTYPE_BYTES[shape.dtype];
    this.#smallKernelsMs = fixedKernelsUs(placement, constants) / US_PER_MS;
    const launches = blocks.all + (constants.moeLaunchFactor - 1) * shape.moeLayers;
    this.#launchMs = (launches * constants.launchUs) / US_PER_MS;
  }

  stepMs(work: StepWork): number {
    const { dense, experts, attention, collectives, smallKernels, host } = this.partsOf(work);
    return dense + experts + attention + collectives + smallKernels + host;
  }

  /** What a request spends outside any step before its first token: HTTP, tokenising and passing between processes. */
  frontEndMs(promptTokens: number): number {
    return (this.#constants.frontEndUs + this.#constants.promptTokenUs * promptTokens) / US_PER_MS;
  }

  partsOf(work: StepWork): StepParts {
    const { stepUs, requestUs, activationPasses } = this.#constants;
    const tokens = work.decodes + work.prefillTokens;
    const allTokens = work.allTokens ?? tokens * this.#placement.attentionDp;
    const dense = this.#denseMs(tokens, work.decodes);
    const experts = this.#expertsMs(allTokens);
    const attention = this.#attentionMs(work);
    const collectives = this.#collectivesMs(tokens, allTokens);
    // Tensor parallelism does not split norms and residuals, so every GPU moves all of the hidden states.
    const activationBytes = activationPasses * this.#placement.blocks.all * tokens * this.#hiddenBytes;
    const smallKernels = this.#smallKernelsMs + activationBytes / this.#bytesPerMs;

    const gpuMs = dense + experts + attention + collectives + smallKernels;
    const launchWaitMs = work.prefillTokens > 0 ? Math.max(0, this.#launchMs - gpuMs) : 0;
    const host = launchWaitMs + (stepUs + requestUs * work.decodes) / US_PER_MS;
    return { dense, experts, attention, collectives, smallKernels, host };
  }

  #speedOf(kind: MatrixKind, bandwidthShare: number, flopsShare: number): MatrixSpeed {
    const { gpu } = this.#placement;
    const { flopsShare16, flopsShare8, flopsShare4, wideningFactor } = this.#constants;
    const bits = multiplyBits(kind, gpu);
    const flopsByBits = {
      16: flopsShare16 * gpu.flops,
      8: flopsShare8 * Number(gpu.fp8Flops),
      4: flopsShare4 * Number(gpu.fp4Flops),
    };
    const slowdown = kind !== "plain" && bits === 16 ? wideningFactor : 1;
    return {
      bytesPerMs: (bandwidthShare * this.#bytesPerMs) / slowdown,
      flopsPerMs: (flopsShare * flopsByBits[bits]) / MS_PER_S,
    };
  }

  /** Only `sampledTokens` of the `tokens` get logits. */
  #denseMs(tokens: number, sampledTokens: number): number {
    const { shape, weights, tensorParallel } = this.#placement;
    // A step reads the whole of the output layer, one row of the input table, and no vision tower.
    const outputParams = shape.outputParams || (shape.vocabSize ?? 0) * shape.hiddenSize;
    // A tied output layer is the input table, without any tables that single layers have.
    const outputBytes =
      weights.outputBytes || Math.min(weights.embeddingBytes, outputParams * DTYPE_BYTES[shape.dtype]);
    const flops = FLOPS_PER_MULTIPLY_ADD * (tokens * shape.layerParams + sampledTokens * outputParams);
    return rooflineMs(weights.layerBytes + outputBytes, flops, this.#dense) / tensorParallel;
  }

  /** `tokens` are those of all the attention groups, which share the experts. */
  #expertsMs(tokens: number): number {
    const { shape, weights, gpus, expertParallel } = this.#placement;
    if (!shape.isMoe) return 0;
    const { routingShape, expertUs, expertImbalance, expertPasses } = this.#constants;
    const sharePerToken = shape.topK / shape.routedExperts;
    // The first token reaches its own share, and each further one misses an expert as a negative binomial says.
    const missedByOthers = (1 + (sharePerToken * Math.max(0, tokens - 1)) / routingShape) ** -routingShape;
    const shareRead = 1 - (1 - sharePerToken) * missedByOthers;
    // The experts that a step reaches fall on the groups at random, and the step waits for the busiest group.
    const deviation = Math.sqrt(((expertParallel - 1) * (1 - shareRead)) / (shareRead * shape.routedExperts));
    const busiestShare = Math.min(1, shareRead * (1 + expertImbalance * deviation));
    const expertsRun = (busiestShare * shape.routedExperts * shape.moeLayers) / expertParallel;
    const bytes = busiestShare * weights.routedExpertBytes;
    const flops = FLOPS_PER_MULTIPLY_ADD * tokens * sharePerToken * shape.routedExpertParams;
    // Every GPU that holds a part of an expert gets a copy of each token that is sent to it.
    const copies = (tokens * shape.topK * shape.moeLayers) / expertParallel;
    const copyMs = (expertPasses * copies * this.#hiddenBytes) / this.#bytesPerMs;
    return rooflineMs(bytes, flops, this.#experts) / gpus + copyMs + (expertsRun * expertUs) / US_PER_MS;
  }

  #attentionMs({ decodes, decodeContext, prefillTokens, prefillContext }: StepWork): number {
    const { spans, stateBytes, stateFlops } = this.#placement.attention;
    let decodeBytes = stateBytes;
    let decodeFlops = stateFlops;
    let prefillFlops = stateFlops;
    for (const span of spans) {
      const decodeTokens = Math.min(span.maxTokens, decodeContext);
      decodeBytes += decodeTokens * span.bytes;
      decodeFlops += decodeTokens * span.decodeFlops;
      prefillFlops += Math.min(span.maxTokens, prefillContext) * span.prefillFlops;
    }
    const prefillMs = (prefillTokens * prefillFlops) / this.#cache.flopsPerMs;
    return decodes * rooflineMs(decodeBytes, decodeFlops, this.#cache) + prefillMs;
  }

  /** An all-reduce follows each block. Between attention groups, the experts' inputs are gathered and scattered. */
  #collectivesMs(tokens: number, allTokens: number): number {
    const { shape, gpus, tensorParallel, blocks } = this.#placement;
    const withinGroupMs = (blocks.all - shape.moeLayers) * this.#allReduceMs(tokens, tensorParallel);
    return withinGroupMs + shape.moeLayers * this.#allReduceMs(allTokens, gpus);
  }

  #allReduceMs(tokens: number, ranks: number): number {
    if (ranks === 1) return 0;
    const { linkBytesPerS, linkedGpus = DEFAULT_LINKED_GPUS, hasDirectLink = true } = this.#placement.gpu;
    const { collectiveUs, linkShare } = this.#constants;
    const isLinked = ranks <= linkedGpus;
    const latencyFactor = isLinked && hasDirectLink ? 1 : SLOW_LINK_LATENCY_FACTOR;
    // In a ring all-reduce, each of n GPUs sends 2 (n - 1) / n of the hidden states.
    const sentBytes = (2 * (ranks - 1) * tokens * this.#hiddenBytes) / ranks;
    const bytesPerS = isLinked ? linkBytesPerS : Math.min(linkBytesPerS, NETWORK_BYTES_PER_S);
    const startMs = (latencyFactor * collectiveUs * Math.log2(ranks)) / US_PER_MS;
    const sendMs = (MS_PER_S * sentBytes) / (linkShare * bytesPerS);
    // A message is sent in pieces, each with its own start. This is the time at the best size of piece.
    return (Math.sqrt(startMs) + Math.sqrt(sendMs)) ** 2;
  }
}

/** Reading and computing overlap only in part, so the corner between their two limits is rounded. */
function rooflineMs(bytes: number, flops: number, { bytesPerMs, flopsPerMs }: MatrixSpeed): number {
  const readMs = bytes / bytesPerMs;
  const computeMs = flops / flopsPerMs;
  return Math.sqrt(readMs * readMs + computeMs * computeMs);
}

/** The width in which the GPU's tensor cores multiply a matrix of this kind. */
function multiplyBits(kind: MatrixKind, gpu: GpuSheet): 4 | 8 | 16 {
  if (kind === "8-bit" && gpu.fp8Flops) return 8;
  if (kind === "nvfp4" && gpu.fp4Flops && !isAmd(gpu)) return 4;
  // Engines multiply MXFP4 weights by FP8 activations, which runs at the FP8 rate and needs FP4 tensor cores.
  if (kind === "mxfp4" && gpu.fp4Flops) return 8;
  return 16;
}

/** The time of the small kernels in a step, however few its tokens. */
function fixedKernelsUs({ shape, weights, blocks, gpu }: Placement, constants: StepConstants): number {
  const denseBlocks = multiplyBits(weights.layerKind, gpu) < 16 ? blocks.all - shape.moeLayers : 0;
  // The kernels for FP4 tensor cores convert the experts' inputs as they gather them.
  const isFp4 = weights.expertKind !== "8-bit" && multiplyBits(weights.expertKind, gpu) < 16;
  const expertBlocks = weights.expertKind === "plain" || isFp4 ? 0 : shape.moeLayers;
  const us =
    blocks.all * constants.blockUs +
    shape.moeLayers * shape.topK * constants.routingUs +
    blocks.latent * constants.latentBlockUs +
    blocks.sparse * constants.sparseBlockUs +
    blocks.linear * constants.linearBlockUs +
    denseBlocks * constants.quantisedBlockUs +
    expertBlocks * constants.quantisedExpertsUs;
  return isAmd(gpu) ? us * constants.amdKernelFactor : us;
}
