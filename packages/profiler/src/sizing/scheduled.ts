// Gives a profiled replica to the model of a scheduler that `llmkit size` uses too.
import type { PoolRole, ReplicaModel } from "@llmkit/sizing/pools";
import type { Demand } from "../options.js";
import type { Replica } from "./replica.js";

export function schedulerModelOf(replica: Replica, role: PoolRole, { stepTokens }: Demand): ReplicaModel {
  const { prefillRanks, decodeRanks, maxBatch, kvTokens, prefillMs, stepMs } = replica;
  const groups = role === "prefill" ? prefillRanks : decodeRanks;
  const isChunked = stepTokens !== undefined;
  return {
    groups,
    stepTokens: stepTokens ?? Infinity,
    maxRunning: Math.min(stepTokens ?? Infinity, Math.max(1, Math.floor(maxBatch / groups))),
    mixesPrefill: isChunked,
    reservesReply: !isChunked,
    // A profile has the times of single prompts, and does not say what several in one step would save.
    maxPrompts: 1,
    pool: { capacity: kvTokens / decodeRanks, perToken: 1, fixedFor: () => 0 },
    stepMs({ decodes, decodeContext, prefillTokens, prefillContext }) {
      const decodeMs = decodes > 0 ? stepMs(decodes * groups, decodeContext) : 0;
      if (prefillTokens === 0) return decodeMs;
      const promptMs = prefillMs(prefillTokens, prefillContext - prefillTokens / 2);
      if (decodes === 0) return promptMs;
      // Both profiles count the reading of the weights, which a mixed step does once.
      const sharedMs = Math.min(prefillMs(0, 0), stepMs(1, decodeContext), decodeMs);
      return promptMs + decodeMs - sharedMs;
    },
    // A profile's TTFT already includes both of these.
    frontEndMs: () => 0,
    pipelineSteps: 0,
  };
}
