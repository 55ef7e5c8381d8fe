// What attention reads and computes on one GPU, for each kind of layer that a model has.
import { groupBy } from "@llmkit/core";
import { type CacheFormat, layerCache } from "../layer-cache.js";
import type { AttentionLayer, ModelShape } from "../shape.js";
import { DEFAULT_MLA_HEAD_DIM } from "../weights/attention-matrices.js";

export const FLOPS_PER_MULTIPLY_ADD = 2;
/** A linear layer multiplies its state once to update it, and once to read from it. */
const STATE_PRODUCTS = 2;
/** The indexer computes in FP8, at twice the rate that the other products here have. */
const INDEXER_COST = 0.5;

/** The cost of a query for each token of its context, up to `maxTokens` of them. */
export interface AttentionSpan {
  maxTokens: number;
  bytes: number;
  decodeFlops: number;
  prefillFlops: number;
}

export interface AttentionWork {
  spans: AttentionSpan[];
  /** What linear layers cost for a token, whatever its context. Their state is read and then written back. */
  stateBytes: number;
  stateFlops: number;
}

export function attentionWork(shape: ModelShape, format: CacheFormat): AttentionWork {
  const spans: AttentionSpan[] = [];
  let stateBytes = 0;
  let stateFlops = 0;
  for (const layer of shape.attention) {
    spans.push(...spansOf(layer, shape, format));
    if (layer.kind !== "linear") continue;
    const stateValues = (layer.valueHeads * layer.valueHeadDim * layer.keyHeadDim) / format.tensorParallel;
    stateBytes += 2 * layerCache(layer, shape, format).stateBytes;
    stateFlops += FLOPS_PER_MULTIPLY_ADD * STATE_PRODUCTS * stateValues;
  }
  // A step's time is asked for millions of times in a search, so layers of one reach are added up here.
  return { spans: groupBy(spans, ({ maxTokens }) => maxTokens).map(addUp), stateBytes, stateFlops };
}

function addUp(spans: AttentionSpan[]): AttentionSpan {
  return spans.reduce((total, span) => ({
    maxTokens: total.maxTokens,
    bytes: total.bytes + span.bytes,
    decodeFlops: total.decodeFlops + span.decodeFlops,
    prefillFlops: total.prefillFlops + span.prefillFlops,
  }));
}

function spansOf(layer: AttentionLayer, shape: ModelShape, format: CacheFormat): AttentionSpan[] {
  if (layer.kind === "none" || layer.kind === "linear") return [];
  // A layer that shares another's cache still reads all of it.
  const cache = layerCache(layer.kind === "gqa" ? { ...layer, sharesCache: false } : layer, shape, format);
  const heads = ((layer.kind === "gqa" && layer.queryHeads) || shape.attentionHeads) / format.tensorParallel;
  const { decode, prefill } = multiplyAddsPerHead(layer);
  const spanOf = (maxTokens: number, bytes: number, entriesPerToken: number): AttentionSpan => ({
    maxTokens,
    bytes,
    decodeFlops: FLOPS_PER_MULTIPLY_ADD * heads * decode * entriesPerToken,
    prefillFlops: FLOPS_PER_MULTIPLY_ADD * heads * prefill * entriesPerToken,
  });

  const spans: AttentionSpan[] = [];
  if (cache.window) spans.push(spanOf(cache.window.tokens, cache.window.bytesPerToken, 1));
  if (cache.fullBytesPerToken === 0) return spans;
  const tokensPerEntry = layer.kind === "compressed" ? layer.ratio : 1;
  const reach = layer.sparse ? layer.sparse.topK * tokensPerEntry : Infinity;
  spans.push(spanOf(reach, cache.fullBytesPerToken - cache.indexBytesPerToken, 1 / tokensPerEntry));
  if (layer.sparse && layer.indexHeadDim) {
    // Every GPU runs the whole indexer, over the whole context.
    const multiplyAdds = (layer.sparse.indexHeads * layer.indexHeadDim) / tokensPerEntry;
    const flops = INDEXER_COST * FLOPS_PER_MULTIPLY_ADD * multiplyAdds;
    spans.push({
      maxTokens: Infinity,
      bytes: cache.indexBytesPerToken,
      decodeFlops: flops,
      prefillFlops: flops,
    });
  }
  return spans;
}

/** What one head multiplies for one query and one cached entry: the score, and the value's share of the output. */
function multiplyAddsPerHead(layer: Exclude<AttentionLayer, { kind: "none" | "linear" }>): {
  decode: number;
  prefill: number;
} {
  if (layer.kind === "mla") {
    // Latent attention decodes in the latent space. It prefills with expanded heads, unless it is sparse.
    const latent = layer.ropeHeadDim + 2 * layer.kvLoraRank;
    return { decode: latent, prefill: layer.sparse ? latent : layer.ropeHeadDim + 2 * DEFAULT_MLA_HEAD_DIM };
  }
  const both = layer.headDim + (layer.kind === "gqa" ? layer.valueHeadDim : layer.headDim);
  return { decode: both, prefill: both };
}
