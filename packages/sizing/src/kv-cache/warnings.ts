// What a reader should know of the capacities, the model and the GPU before trusting the figures.
import { formatBytes } from "@llmkit/core";
import { type KvCache, kvBytesFor, type ModelShape } from "@llmkit/model";
import { type KvCacheSizing, type Warning, warningsFrom } from "@llmkit/results";
import { noveltiesAt } from "../estimate/correct.js";
import type { EngineReplica } from "../replica.js";
import type { KvCacheSettings } from "./settings.js";

/** A cache starts empty, so the trace must be several times its size to show how it does when it is warm. */
const MAX_KNEE_SHARE_OF_TRACE = 0.5;

export function capacityWarnings(sizing: KvCacheSizing, settings: KvCacheSettings): Warning[] {
  const { knee, footprintBytes, bytesPerToken, trace } = sizing;
  const blockBytes = trace.blockTokens * bytesPerToken;
  const { capacityBytes = [], hostMemoryBytes, diskCapacityBytes } = settings;
  const tiny = [...capacityBytes, hostMemoryBytes, diskCapacityBytes].find(
    (bytes) => bytes !== undefined && bytes < blockBytes,
  );
  const notes = {
    "tiny-capacity":
      tiny !== undefined &&
      `${formatBytes(tiny)} does not hold one block, which takes ${formatBytes(blockBytes)}; a capacity is in bytes, such as 64G`,
  };
  const doubts = {
    "short-trace":
      knee !== undefined &&
      knee.capacityBytes > MAX_KNEE_SHARE_OF_TRACE * footprintBytes &&
      `the whole trace takes ${formatBytes(footprintBytes)}, which is under twice the knee, so a longer trace may have a later knee and a higher ceiling`,
  };
  return [...warningsFrom(notes), ...warningsFrom(doubts, "inconclusive")];
}

export function noveltyWarnings(replica: EngineReplica, meanPrompt: number): Warning[] {
  const reasons = noveltiesAt(replica, { isl: meanPrompt, osl: 0, concurrency: 1 }).map(
    ({ reason }) => reason,
  );
  return warningsFrom({
    "unmeasured-setup":
      reasons.length > 0 && `the prefill times are less sure, since ${reasons.join(", and ")}`,
  });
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
