// Adds up what one tensor-parallel rank caches, layer by layer. The README's Formulas section gives each formula.

import { showValue } from "./config-keys.js";
import { DTYPE_BYTES } from "./dtype.js";
import { ModelError } from "./error.js";
import { type KvDtype, kvDtypes } from "./option-table.js";
import type { LinearLayer, MlaLayer, ModelShape } from "./shape.js";

/** Sparse-attention kernels store FP8 with one fp32 scale for this many values. */
const VALUES_PER_FP8_SCALE = 128;

export interface KvCacheOptions {
  /** Default: the KV-cache quantisation that the config states, or else the model's activation dtype. */
  dtype?: KvDtype;
  /** The ranks that the attention heads are split over. Default 1. */
  tensorParallel?: number;
}

/** What one rank stores. */
export interface KvCache {
  dtype: KvDtype;
  tensorParallel: number;
  /** One token's KV in all the layers, windowed ones included. It is always above 0. */
  bytesPerToken: number;
  /** The part of `bytesPerToken` in layers that keep every token. */
  fullBytesPerToken: number;
  /** The rest of `bytesPerToken`, by the most tokens that its sliding or chunked layers keep. */
  windows: { tokens: number; bytesPerToken: number }[];
  /** The state of linear-attention and Mamba layers, for one sequence of any length. */
  stateBytes: number;
}

export function kvCache(shape: ModelShape, options?: KvCacheOptions): KvCache {
  const { dtype = defaultDtype(shape), tensorParallel = 1 } = options ?? {};
  if (!kvDtypes.includes(dtype)) {
    throw new ModelError(
      "invalid-argument",
      `the KV dtype must be one of ${kvDtypes.join(", ")}, got ${showValue(dtype)}`,
      { option: "dtype" },
    );
  }
  checkCount("tensorParallel", "the tensor-parallel size", tensorParallel, 1);
  // This throws if the ranks cannot share the attention heads evenly.
  split(shape.attentionHeads, tensorParallel, "attention heads");

  let fullBytesPerToken = 0;
  let stateBytes = 0;
  const byWindow = new Map<number, number>();
  for (const layer of shape.attention) {
    if (layer.kind === "linear") {
      stateBytes += linearStateBytes(layer, shape, tensorParallel);
    } else if (layer.kind === "mla") {
      fullBytesPerToken += mlaBytesPerToken(layer, dtype);
    } else {
      const heads = splitOrCopy(layer.kvHeads, tensorParallel, "KV heads");
      const bytes = heads * (layer.headDim + layer.valueHeadDim) * DTYPE_BYTES[dtype];
      if (layer.window) byWindow.set(layer.window.tokens, (byWindow.get(layer.window.tokens) ?? 0) + bytes);
      else fullBytesPerToken += bytes;
    }
  }

  const windows = [...byWindow].map(([tokens, bytesPerToken]) => ({ tokens, bytesPerToken }));
  const bytesPerToken = windows.reduce((sum, window) => sum + window.bytesPerToken, fullBytesPerToken);
  if (bytesPerToken === 0) {
    throw new ModelError(
      "unsupported-layout",
      "layer_types has no attention layer, so the model has no KV cache",
    );
  }
  if (!Number.isSafeInteger(bytesPerToken + stateBytes)) {
    throw new ModelError(
      "invalid-config",
      `the heads and their sizes give ${bytesPerToken + stateBytes} bytes a token`,
    );
  }
  return { dtype, tensorParallel, bytesPerToken, fullBytesPerToken, windows, stateBytes };
}

/** The bytes that restore a sequence of `tokens` on one rank. */
export function kvBytesFor(cache: KvCache, tokens: number): number {
  checkCount("tokens", "the number of tokens", tokens, 0);
  if (tokens === 0) return 0;
  return cache.windows.reduce(
    (sum, window) => sum + Math.min(tokens, window.tokens) * window.bytesPerToken,
    tokens * cache.fullBytesPerToken + cache.stateBytes,
  );
}

function defaultDtype({ dtype, kvQuantization }: ModelShape): KvDtype {
  if (kvQuantization === null) return dtype;
  if (kvQuantization === "fp8") return "fp8";
  throw new ModelError(
    "unsupported-layout",
    `quantization_config asks for a KV cache in ${kvQuantization} (kv_cache_scheme or kv_cache_quant_algo), ` +
      `which is not supported; name one of the KV dtypes ${kvDtypes.join(", ")}`,
  );
}

function mlaBytesPerToken({ kvLoraRank, ropeHeadDim, indexHeadDim }: MlaLayer, dtype: KvDtype): number {
  const unscaledBytes = (kvLoraRank + ropeHeadDim) * DTYPE_BYTES[dtype];
  if (indexHeadDim === 0) return unscaledBytes;
  // Sparse-attention kernels always keep the indexer's key in FP8. In an FP8 cache they scale the latent too, and
  // keep the rotary key in bf16.
  const indexerBytes = scaledFp8Bytes(indexHeadDim);
  if (dtype !== "fp8") return indexerBytes + unscaledBytes;
  return indexerBytes + scaledFp8Bytes(kvLoraRank) + ropeHeadDim * DTYPE_BYTES.bf16;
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
function split(heads: number, ranks: number, what: string): number {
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

function checkCount(option: string, what: string, value: number, min: number): void {
  if (Number.isSafeInteger(value) && value >= min) return;
  throw new ModelError(
    "invalid-argument",
    `${what} must be a whole number of at least ${min}, got ${showValue(value)}`,
    { option },
  );
}
