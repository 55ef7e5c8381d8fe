// The result's cases: one for each capacity, and one for each tier.
import { basename } from "node:path";
import { formatBytes, paramsOf } from "@llmkit/core";
import type { KvCache } from "@llmkit/model";
import type { Case, CurvePoint, KvTierName } from "@llmkit/results";
import { estimatedCase } from "../cases.js";
import { kvCacheOptions } from "./option-table.js";
import type { KvCacheSettings } from "./settings.js";
import { hitRateMetric, tierMetrics } from "./tiers/figures.js";
import type { JudgedTiers } from "./tiers/judge.js";

/** The options that change none of a tier's figures. They are not in its params, so runs that differ in them match. */
const UNUSED_BY_TIER: Record<KvTierName, Partial<KvCacheSettings>> = {
  gpu: {
    hostMemoryBytes: undefined,
    hostBytesPerS: undefined,
    disks: undefined,
    diskCapacityBytes: undefined,
  },
  host: { disks: undefined, diskCapacityBytes: undefined },
  disk: {},
};

/** What all the cases of a run have in common. */
export interface CaseContext {
  settings: KvCacheSettings;
  cache: KvCache;
  blockTokens: number;
}

export function capacityCases(points: readonly CurvePoint[], context: CaseContext): Case[] {
  const { cache, blockTokens } = context;
  const labels = points.map(({ capacityBytes }) => formatBytes(capacityBytes).replace(" ", ""));
  return points.map(({ capacityBytes, hitRate }, index) => {
    // Two sizes may round to one label.
    const isLabelUnique = labels.indexOf(labels[index]) === labels.lastIndexOf(labels[index]);
    const built = estimatedCase({
      name: `capacity=${isLabelUnique ? labels[index] : capacityBytes}`,
      params: paramsOf(kvCacheOptions, { ...curveParams(context), capacityBytes }),
      settings: { blockTokens, bytesPerToken: cache.bytesPerToken },
      metrics: { hit_rate: hitRateMetric },
      values: { hit_rate: hitRate },
    });
    // A hit rate comes from playing the trace through a cache, and rests on no estimate of a GPU.
    return { ...built, source: "simulated" };
  });
}

export function tierCases({ deployment, figures }: JudgedTiers, context: CaseContext): Case[] {
  const { layout, replicas, tiers } = deployment;
  const options = {
    ...context.settings,
    ...curveParams(context),
    capacityBytes: undefined,
    gpu: layout.gpu,
    numGpus: layout.gpus,
  };
  return tiers.map(({ name, capacityBytes }, index) =>
    estimatedCase({
      name: `tier=${name}`,
      params: { ...paramsOf(kvCacheOptions, { ...options, ...UNUSED_BY_TIER[name] }), tier: name },
      settings: { blockTokens: context.blockTokens, replicas, capacityBytes },
      metrics: tierMetrics,
      values: figures[index],
    }),
  );
}

/** A trace is known by its file's name, so that results from two machines can be compared. */
function curveParams({ settings, cache }: CaseContext): Partial<KvCacheSettings> {
  const { trace, model, traceBlockSize } = settings;
  return { trace: basename(trace), traceBlockSize, model, kvDtype: cache.dtype };
}
