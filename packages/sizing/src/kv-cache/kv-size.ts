// What a token of a model takes in a cache, and what the model's layers mean for its hit rate.
import { formatBytes } from "@llmkit/core";
import { type KvCache, type KvDtype, kvBytesFor, kvCache, type ModelShape } from "@llmkit/model";
import { type Warning, warningsFrom } from "@llmkit/results";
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

export function hybridWarnings(shape: ModelShape, cache: KvCache, meanPromptTokens: number): Warning[] {
  const tokens = Math.ceil(meanPromptTokens);
  const storedBytes = tokens * cache.bytesPerToken + cache.stateBytes;
  const ratio = storedBytes / kvBytesFor(cache, tokens);
  const hasLinearLayers = shape.attention.some(({ kind }) => kind === "linear");
  const notes = {
    "sliding-window":
      ratio > 1 &&
      `every token is stored in the sliding layers too, so that any prefix can be restored; an engine that keeps only a prompt's last window needs up to ${ratio.toFixed(1)} times less room`,
  };
  const doubts = {
    "linear-state":
      hasLinearLayers &&
      `a prefix can be reused only where the engine saved the linear layers' state of ${formatBytes(cache.stateBytes)}; one is stored for each request and every prefix is taken to have one, so the hit rates are upper bounds`,
  };
  return [...warningsFrom(notes), ...warningsFrom(doubts, "inconclusive")];
}
