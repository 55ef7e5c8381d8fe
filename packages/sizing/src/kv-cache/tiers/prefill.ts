// The cost of computing the part of a prompt that no cache holds, by the estimate's model of a step.
import type { EngineReplica } from "../../replica.js";

/** The time to the first token on an idle replica, without the time to load the cached tokens. */
export function idleTtftMs(replica: EngineReplica, promptTokens: number, cachedTokens: number): number {
  const { timer, limits } = replica;
  const newTokens = newTokensOf(promptTokens, cachedTokens);
  const steps = Math.ceil(newTokens / limits.stepTokens);
  const stepMs = timer.stepMs({
    decodes: 0,
    decodeContext: 0,
    prefillTokens: newTokens / steps,
    prefillContext: promptTokens - newTokens / 2,
    allTokens: newTokens / steps,
  });
  return timer.frontEndMs(promptTokens) + steps * stepMs;
}

/** The time that the prompt takes from a busy replica, whose steps are full in every attention group. */
export function replicaMs(replica: EngineReplica, promptTokens: number, cachedTokens: number): number {
  const { timer, limits, placement } = replica;
  const newTokens = newTokensOf(promptTokens, cachedTokens);
  const stepMs = timer.stepMs({
    decodes: 0,
    decodeContext: 0,
    prefillTokens: limits.stepTokens,
    prefillContext: promptTokens - newTokens / 2,
  });
  return (stepMs * newTokens) / limits.stepTokens / placement.attentionDp;
}

/** An engine computes the last token of a prompt even if it is cached, to get the logits. */
function newTokensOf(promptTokens: number, cachedTokens: number): number {
  return Math.max(1, promptTokens - cachedTokens);
}
