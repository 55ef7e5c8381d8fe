// Adds up what one tensor-parallel rank caches, layer by layer. The README's Formulas section gives each formula.

import { showValue } from "./config-keys.js";
import { ModelError } from "./error.js";
import { layerCache, split } from "./layer-cache.js";
import { type KvDtype, kvDtypes } from "./option-table.js";
import type { ModelShape } from "./shape.js";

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
  /** The state of linear-attention and Mamba layers, and of a pooling that is under way, for one sequence of any length. */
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
    const own = layerCache(layer, shape, { dtype, tensorParallel });
    fullBytesPerToken += own.fullBytesPerToken;
    stateBytes += own.stateBytes;
    if (own.window) {
      byWindow.set(own.window.tokens, (byWindow.get(own.window.tokens) ?? 0) + own.window.bytesPerToken);
    }
  }
  // A pooled entry gives each of its tokens a fraction of a byte.
  fullBytesPerToken = Math.ceil(fullBytesPerToken);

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

function checkCount(option: string, what: string, value: number, min: number): void {
  if (Number.isSafeInteger(value) && value >= min) return;
  throw new ModelError(
    "invalid-argument",
    `${what} must be a whole number of at least ${min}, got ${showValue(value)}`,
    { option },
  );
}
