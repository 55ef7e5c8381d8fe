// What one layer keeps on one tensor-parallel rank. The README's Formulas section gives each formula.
import { DTYPE_BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import type { KvDtype } from "./option-table.js";
import type {
  AttentionLayer,
  CompressedLayer,
  GqaLayer,
  LinearLayer,
  MlaLayer,
  ModelShape,
} from "./shape.js";

/** Sparse-attention kernels store FP8 with one fp32 scale for this many values. */
const VALUES_PER_FP8_SCALE = 128;
/** DeepSeek-V4's kernels store FP8 with a one-byte scale for this many values, and pad the scales by a byte. */
const VALUES_PER_BYTE_SCALE = 64;
const SCALE_PADDING_BYTES = 1;

export interface LayerCache {
  /** For each token of the whole sequence, the indexer's key included. */
  fullBytesPerToken: number;
  /** The part of `fullBytesPerToken` that is the indexer's key. */
  indexBytesPerToken: number;
  window?: { tokens: number; bytesPerToken: number };
  /** For a sequence of any length. */
  stateBytes: number;
}

export interface CacheFormat {
  dtype: KvDtype;
  tensorParallel: number;
}

const NOTHING: LayerCache = { fullBytesPerToken: 0, indexBytesPerToken: 0, stateBytes: 0 };

export function layerCache(layer: AttentionLayer, shape: ModelShape, format: CacheFormat): LayerCache {
  switch (layer.kind) {
    case "none":
      return NOTHING;
    case "gqa":
      return layer.sharesCache ? NOTHING : gqaCache(layer, shape, format);
    case "mla":
      return mlaCache(layer, format.dtype);
    case "compressed":
      return compressedCache(layer, format.dtype);
    case "linear":
      return { ...NOTHING, stateBytes: linearStateBytes(layer, shape, format.tensorParallel) };
  }
}

function gqaCache(layer: GqaLayer, shape: ModelShape, { dtype, tensorParallel }: CacheFormat): LayerCache {
  const heads = splitOrCopy(layer.kvHeads, tensorParallel, "KV heads");
  const bytesPerToken = heads * (layer.headDim + layer.valueHeadDim) * DTYPE_BYTES[dtype];
  if (layer.window) return { ...NOTHING, window: { tokens: layer.window.tokens, bytesPerToken } };
  // Every rank keeps the indexer's one key, in the model's dtype.
  const indexBytesPerToken = (layer.indexHeadDim ?? 0) * DTYPE_BYTES[shape.dtype];
  return { fullBytesPerToken: bytesPerToken + indexBytesPerToken, indexBytesPerToken, stateBytes: 0 };
}

function mlaCache({ kvLoraRank, ropeHeadDim, indexHeadDim, sparse }: MlaLayer, dtype: KvDtype): LayerCache {
  // Sparse-attention kernels always keep the indexer's key in FP8. In an FP8 cache they scale the latent too, and
  // keep the rotary key in bf16.
  const latentBytes =
    sparse && dtype === "fp8"
      ? scaledFp8Bytes(kvLoraRank) + ropeHeadDim * DTYPE_BYTES.bf16
      : (kvLoraRank + ropeHeadDim) * DTYPE_BYTES[dtype];
  const indexBytesPerToken = scaledFp8Bytes(indexHeadDim);
  return { fullBytesPerToken: latentBytes + indexBytesPerToken, indexBytesPerToken, stateBytes: 0 };
}

function compressedCache(layer: CompressedLayer, dtype: KvDtype): LayerCache {
  const { headDim, ropeHeadDim, indexHeadDim, ratio } = layer;
  const unrotated = headDim - ropeHeadDim;
  const scaleBytes = Math.ceil(unrotated / VALUES_PER_BYTE_SCALE) + SCALE_PADDING_BYTES;
  const entryBytes =
    dtype === "fp8" ? unrotated + scaleBytes + ropeHeadDim * DTYPE_BYTES.bf16 : headDim * DTYPE_BYTES[dtype];
  const window = { tokens: layer.windowTokens, bytesPerToken: entryBytes };
  if (ratio === 0) return { ...NOTHING, window };

  // Until a group of tokens is pooled, each keeps a value and a score in fp32. In a layer with an indexer the groups
  // overlap, which doubles both the tokens and their width.
  const overlap = layer.sparse ? 2 : 1;
  const stateValues = overlap * ratio * 2 * overlap * (headDim + indexHeadDim);
  const indexBytesPerToken = scaledFp8Bytes(indexHeadDim) / ratio;
  return {
    fullBytesPerToken: entryBytes / ratio + indexBytesPerToken,
    indexBytesPerToken,
    window,
    stateBytes: stateValues * DTYPE_BYTES.fp32,
  };
}

function scaledFp8Bytes(values: number): number {
  return values * DTYPE_BYTES.fp8 + Math.ceil(values / VALUES_PER_FP8_SCALE) * DTYPE_BYTES.fp32;
}

function linearStateBytes(layer: LinearLayer, shape: ModelShape, ranks: number): number {
  const values = split(layer.valueHeads, ranks, "linear value heads") * layer.valueHeadDim;
  const keys = splitOrCopy(layer.keyHeads, ranks, "linear key heads") * layer.keyHeadDim;
  // The convolution runs over queries, keys and values.
  const convolution = (2 * keys + values) * layer.convTokens * DTYPE_BYTES[shape.dtype];
  return values * layer.keyHeadDim * DTYPE_BYTES[layer.stateDtype] + convolution;
}

/** The heads on each rank. */
export function split(heads: number, ranks: number, what: string): number {
  if (heads % ranks === 0) return heads / ranks;
  throw new ModelError(
    "invalid-argument",
    `a tensor-parallel size of ${ranks} cannot split the model's ${heads} ${what}`,
    { option: "tensorParallel" },
  );
}

/** With more ranks than heads, each rank holds a copy of one head. */
function splitOrCopy(heads: number, ranks: number, what: string): number {
  return ranks % heads === 0 ? 1 : split(heads, ranks, what);
}
