// What `llmkit size-kv-cache` adds to its result.
import type * as Zod from "zod";
import type { ResultDocument } from "../document.js";
import type { ReplicaLayout } from "./estimate.js";

export interface KvCacheResult extends ResultDocument {
  kvCache: KvCacheSizing;
}

export interface KvCacheSizing {
  model: string;
  kvDtype: string;
  /** One copy of a token's KV in all the layers. The curve's capacities count these bytes. */
  bytesPerToken: number;
  trace: { name: string; requests: number; promptTokens: number; blockTokens: number; durationS: number };
  /** The cache that would hold all of the trace, with its replies, and never evict. */
  footprintBytes: number;
  /** The smallest cache that gives 90% of the ceiling's hits. Absent where no prompt repeats a prefix. */
  knee?: CurvePoint;
  /** The smallest cache that gives every hit that there can be. Absent with the knee. */
  ceiling?: CurvePoint;
  /** The whole curve, whichever capacities were asked for. */
  curve: CurvePoint[];
  /** Present where a GPU was named. */
  deployment?: KvDeployment;
}

export interface CurvePoint {
  capacityBytes: number;
  hitRate: number;
}

export interface KvDeployment {
  layout: ReplicaLayout;
  replicas: number;
  /** False where `replicas` is the fewest that keep up with the prefill and decode work. */
  isReplicaCountGiven: boolean;
  requestRate: number;
  /** From the GPUs' own pool downwards. */
  tiers: KvTier[];
  /** The measurement that the disk tier rests on. */
  disk?: MeasuredDisk;
}

export type KvTierName = "gpu" | "host" | "disk";

export interface KvTier {
  /** The tier's figures are in the case `tier=NAME`. */
  name: KvTierName;
  capacityBytes: number;
  /** Where the tier stands on the curve. Its capacity there is smaller where several ranks keep the same KV. */
  onCurve: CurvePoint;
  /** The GPUs' own pool has none, since it is there anyway. */
  verdict?: TierVerdict;
}

export type TierProblem = "few-hits" | "slower-than-prefill" | "cannot-carry-rates" | "wears-out";

export interface TierVerdict {
  isWorthHaving: boolean;
  problems: TierProblem[];
  /** The reasons and the caveats, in whole sentences. */
  reason: string;
}

/** One disk, as one case of a storage benchmark measured it. */
export interface MeasuredDisk {
  /** The result's file, or the path that was measured. */
  origin: string;
  case: string;
  readBytesPerS: number;
  writeBytesPerS: number;
  /** The median time to read one page. */
  readLatencyMs?: number;
}

export function kvCacheReader(z: typeof Zod) {
  const point = z.object({ capacityBytes: z.number().nonnegative(), hitRate: z.number() });
  const tier = z.object({
    name: z.string(),
    capacityBytes: z.number().nonnegative(),
    onCurve: point,
    verdict: z.object({ isWorthHaving: z.boolean(), reason: z.string() }).optional(),
  });
  return z.object({
    model: z.string(),
    kvDtype: z.string(),
    trace: z.object({ name: z.string(), requests: z.number() }),
    knee: point.optional(),
    ceiling: point.optional(),
    curve: z.array(point),
    deployment: z
      .object({
        layout: z.object({ description: z.string() }),
        replicas: z.number(),
        requestRate: z.number(),
        tiers: z.array(tier),
      })
      .optional(),
  });
}
