// Sizes a KV cache for a trace: the hit rate at each capacity and, for a deployment, a verdict on each tier.
import { basename } from "node:path";
import { type OptionsOf, packageVersions } from "@llmkit/core";
import type { ModelShape } from "@llmkit/model";
import { createResult, type KvCacheResult, type KvCacheSizing } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { SizingError } from "../error.js";
import { fittedConstants } from "../estimate/fitted.js";
import { describeShortfall, modelWarnings, openModel } from "../model.js";
import { placementOf } from "../placement.js";
import { type EngineReplica, replicaOf } from "../replica.js";
import { capacityCases, tierCases } from "./cases.js";
import { HitCurve } from "./curve.js";
import { stateTokensOf, wholeCache } from "./kv-size.js";
import type { kvCacheOptions } from "./option-table.js";
import { readReuse } from "./read-trace.js";
import { type KvCacheSettings, settingsOf } from "./settings.js";
import { findDisk } from "./tiers/disk.js";
import { judgeTiers, timedTrace } from "./tiers/judge.js";
import { MS_PER_S } from "./tiers/tier.js";
import { capacityWarnings, hybridWarnings, noveltyWarnings } from "./warnings.js";

/** The page that engines' guides give to their offload tiers. */
const PAGE_TOKENS = 64;

export type KvCacheProgress =
  { step: "trace"; requests: number } | { step: "disk"; phase: string; share: number };

export interface KvCacheOptions extends OptionsOf<typeof kvCacheOptions> {
  signal?: AbortSignal;
  onProgress?(progress: KvCacheProgress): void;
}

/** There is a case for each capacity, and with a `gpu` one for each tier. */
export async function sizeKvCache(options: KvCacheOptions): Promise<KvCacheResult> {
  const { signal, onProgress, ...given } = options;
  const settings = settingsOf(given);
  const shape = await openModel({ ...settings, signal });
  const replica = replicaFor(shape, settings);
  const cache = wholeCache(shape, replica?.placement.cache.dtype ?? settings.kvDtype);
  const { bytesPerToken } = cache;
  // A bad result or path is refused before a long trace is read, and a bad trace before the disk is written to.
  const getDisk = replica && (await findDisk(settings, PAGE_TOKENS * replica.placement.cache.bytesPerToken));
  const { reuse, warnings: traceWarnings } = await readReuse(settings, {
    stateTokens: stateTokensOf(cache),
    signal,
    onProgress: (requests) => onProgress?.({ step: "trace", requests }),
  });
  const trace = replica && timedTrace(reuse, settings);
  const disk = await getDisk?.({
    signal,
    onProgress: (phase, share) => onProgress?.({ step: "disk", phase, share }),
  });
  const judged = replica && trace && judgeTiers({ trace, replica, disk, bytesPerToken }, settings);

  const curve = new HitCurve(reuse, bytesPerToken);
  const points = (settings.capacityBytes ?? curve.defaultCapacities()).map((bytes) => curve.pointAt(bytes));
  const context = { settings, cache, blockTokens: reuse.blockTokens };
  const meanPrompt = reuse.promptTokens / reuse.requestCount;
  const sizing: KvCacheSizing = {
    model: settings.model,
    kvDtype: cache.dtype,
    bytesPerToken,
    trace: {
      name: basename(settings.trace),
      requests: reuse.requestCount,
      promptTokens: reuse.promptTokens,
      blockTokens: reuse.blockTokens,
      durationS: reuse.durationMs / MS_PER_S,
    },
    footprintBytes: reuse.footprintTokens * bytesPerToken,
    ...curve.landmarks(),
    curve: curve.drawnPoints(),
    deployment: judged?.deployment,
  };
  return {
    ...(await createResult({ tool: "size-kv-cache", packages: packageVersions(manifestUrl) })),
    cases: [...capacityCases(points, context), ...(judged ? tierCases(judged, context) : [])],
    warnings: [
      ...traceWarnings,
      ...capacityWarnings(sizing, settings),
      ...modelWarnings(shape, replica && reuse.longestPrompt),
      ...hybridWarnings(shape, cache, meanPrompt),
      ...(replica ? noveltyWarnings(replica, meanPrompt) : []),
      ...(disk?.warnings ?? []),
      ...(judged?.warnings ?? []),
    ],
    kvCache: sizing,
  };
}

function replicaFor(shape: ModelShape, settings: KvCacheSettings): EngineReplica | undefined {
  const { gpu, hostMemoryBytes } = settings;
  if (gpu === undefined) return undefined;
  const placement = placementOf(shape, { ...settings, gpu });
  const shortfall = describeShortfall(placement, PAGE_TOKENS);
  if (shortfall) {
    throw new SizingError("does-not-fit", `${shortfall}; use more GPUs, or smaller dtypes`, {
      option: "numGpus",
    });
  }
  if (hostMemoryBytes !== undefined && placement.gpu.hostLinkBytesPerS === undefined) {
    const problem = `does not apply to the ${placement.gpu.name}, whose KV pool is in the host's memory already`;
    throw SizingError.invalidOption("hostMemoryBytes", problem);
  }
  return replicaOf(placement, settings, fittedConstants);
}
