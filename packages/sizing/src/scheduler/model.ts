// What the simulation of a scheduler needs to know of a replica and of its requests.
import type { SchedulerLimits } from "@llmkit/engines";
import type { StepWork } from "@llmkit/model";

/** A prefill replica ends a request at its first token, and a decode replica takes it from there. */
export type PoolRole = "prefill" | "decode" | "colocated";

/** The limits and the KV pool are those of one attention group. All groups take their steps together. */
export interface ReplicaModel extends SchedulerLimits {
  groups: number;
  /** Whether prompt tokens share a step with decoding requests. Otherwise decoding pauses for them. */
  mixesPrefill: boolean;
  /** Whether a request is admitted only if its whole reply has room. Otherwise it may be preempted later. */
  reservesReply: boolean;
  /** The most prompts in one step. */
  maxPrompts: number;
  pool: KvPool;
  stepMs(work: StepWork): number;
  /** What a request spends outside the scheduler before its first token. */
  frontEndMs(promptTokens: number): number;
  /** The decode steps by which a busy engine's first token is later still, since it schedules and sends ahead. */
  pipelineSteps: number;
}

/** The three sizes may be in any one unit. */
export interface KvPool {
  capacity: number;
  perToken: number;
  /** What a request that ends at this length holds besides: its windows and its state. */
  fixedFor(tokens: number): number;
}

/** The requests of one replica, in order of arrival. */
export interface Requests {
  arrivalMs: Float64Array;
  inputTokens: Float64Array;
  outputTokens: Float64Array;
  /** The leading part of the input that is in the prefix cache. */
  cachedTokens: Float64Array;
}

/** What became of each request. */
export interface Outcome {
  firstTokenMs: Float64Array;
  lastTokenMs: Float64Array;
  /** The time during which requests waited because the KV pool, or else the running limit, was full. */
  blockedMs: { kv: number; running: number };
  preemptions: number;
}

export function newRequests(count: number): Requests {
  return {
    arrivalMs: new Float64Array(count),
    inputTokens: new Float64Array(count),
    outputTokens: new Float64Array(count),
    cachedTokens: new Float64Array(count),
  };
}
