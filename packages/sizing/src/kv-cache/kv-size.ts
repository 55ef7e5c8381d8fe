// What a token of a model takes in a cache.
import { type KvCache, type KvDtype, kvCache, type ModelShape } from "@llmkit/model";
import { placementError } from "../model.js";

/** One copy of the KV of all the layers and heads. */
export function wholeCache(shape: ModelShape, dtype: KvDtype | undefined): KvCache {
  try {
    return kvCache(shape, { dtype });
  } catch (error) {
    throw placementError(error);
  }
}

/** The room that one state of the linear layers takes, as a number of tokens. */
export function stateTokensOf({ stateBytes, bytesPerToken }: KvCache): number {
  return Math.ceil(stateBytes / bytesPerToken);
}
