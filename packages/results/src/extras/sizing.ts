// What `profile-decode plan` adds to its result.
import type * as Zod from "zod";
import type { Case, ResultDocument } from "../document.js";

export interface SizingResult extends ResultDocument {
  sizing: Sizing;
}

/** The replicas that a load needs to meet its latency targets. */
export interface Sizing {
  /** Where the profile's figures come from. Dynamo's own files do not say. */
  profileSource: Case["source"] | "unknown";
  /** The prefill profile, and then the decode profile. */
  profiles: { path: string; model?: string; hardware: string }[];
  /** The load and its targets, in words. */
  load?: string;
  /** The most requests of the load's length that a replica decodes at once. */
  maxBatch: number;
  percentile: number;
  /** Prefill and decode on replicas of their own. Absent when a target is unreachable. */
  separate?: { prefill: ReplicaPool; decode: ReplicaPool; gpus: number };
  /** Replicas that both prefill and decode. Absent when a target is unreachable. */
  colocated?: ReplicaPool;
  /** Reasons why the two sweeps do not describe the same replica. With any reason, `colocated` is absent. */
  unlike: string[];
  /** One reason for each target that no number of replicas can meet. */
  unreachable: string[];
  /** The latencies of one request on an idle replica, which are the best that are possible. */
  best: { ttftMs: number; itlMs: number };
  /** Absent when a target is unreachable, since the planner's count would then miss it too. */
  dynamo?: DynamoAnswer;
  /** `bench-serving` commands that would confirm the answer: on the deployment, and on one co-located replica. */
  confirm?: { deployment: string; replica?: string };
}

export interface ReplicaPool {
  replicas: number;
  gpus: number;
  /** At the percentile. A decode pool has none. */
  ttftMs?: number;
  /** At the percentile. A prefill pool has none. */
  itlMs?: number;
  /** The most requests a second with which these replicas meet the targets. */
  maxRequestRate: number;
  /** What gives way first above that rate. */
  limit?: PoolLimit;
}

export type PoolLimit =
  "TTFT target" | "ITL target" | "KV cache" | "running limit" | "GPU time" | "KV transfer";

/** What NVIDIA Dynamo's planner would choose from the same profile. */
export interface DynamoAnswer {
  prefillReplicas: number;
  decodeReplicas: number;
  gpus: number;
}

export function sizingReader(z: typeof Zod) {
  const pool = z.object({
    replicas: z.number(),
    gpus: z.number(),
    maxRequestRate: z.number(),
    ttftMs: z.number().optional(),
    itlMs: z.number().optional(),
    limit: z.string().optional(),
  });
  return z.object({
    percentile: z.number(),
    profileSource: z.string(),
    profiles: z.array(z.object({ model: z.string().optional(), hardware: z.string().optional() })).optional(),
    load: z.string().optional(),
    maxBatch: z.number().optional(),
    unlike: z.array(z.string()).optional(),
    separate: z.object({ prefill: pool, decode: pool, gpus: z.number() }).optional(),
    colocated: pool.optional(),
    dynamo: z.object({ gpus: z.number() }).optional(),
    unreachable: z.array(z.string()),
    confirm: z.object({ deployment: z.string(), replica: z.string().optional() }).optional(),
  });
}
