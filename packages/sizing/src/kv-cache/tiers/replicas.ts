// How many replicas a trace keeps busy, with its prefills and its replies.
import { requestsInPool } from "../../estimate/closed-loop.js";
import type { EngineReplica } from "../../replica.js";
import { smallestPassing } from "../bisect.js";
import { gpuTier } from "./tier.js";
import { type TimedTrace, trafficOf } from "./traffic.js";

/** The replicas that the replies keep busy. No cache changes that. */
export function decodeReplicasOf({ reuse, durationMs }: TimedTrace, replica: EngineReplica): number {
  const { promptTokens, outputTokens } = reuse.requests;
  let totalMs = 0;
  for (let request = 0; request < reuse.requestCount; request++) {
    totalMs += decodeMs(replica, promptTokens[request], outputTokens[request]);
  }
  return totalMs / durationMs;
}

/** More replicas hold more, and so have less to prefill. With no cache at all, they have the most. */
export function fewestReplicas(trace: TimedTrace, replica: EngineReplica, decodeReplicas: number): number {
  const enough = Math.ceil(trafficOf(trace, replica, []).prefillReplicas + decodeReplicas);
  const keepUp = (replicas: number): boolean =>
    trafficOf(trace, replica, [gpuTier({ replica, replicas })]).prefillReplicas + decodeReplicas <= replicas;
  return smallestPassing(0, enough, keepUp);
}

/** The time that a reply takes from a busy replica, whose batch is as many such requests as it can run at once. */
function decodeMs(replica: EngineReplica, isl: number, osl: number): number {
  // The prefill gives the first token.
  const steps = osl - 1;
  if (steps <= 0) return 0;
  const { timer, limits, placement } = replica;
  const inGroupPool = requestsInPool(replica, { isl, osl, concurrency: 1 }) / placement.attentionDp;
  // A request that is too long for the pool is counted as running alone.
  const decodes = Math.max(1, Math.min(inGroupPool, limits.maxRunning));
  const stepMs = timer.stepMs({ decodes, decodeContext: isl + osl / 2, prefillTokens: 0, prefillContext: 0 });
  return (steps * stepMs) / decodes / placement.attentionDp;
}
