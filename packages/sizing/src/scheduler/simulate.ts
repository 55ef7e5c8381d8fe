// A discrete-event simulation of one replica with continuous batching. While no request arrives, ends or is in
// prefill, all steps are alike, and the clock jumps over them. So the cost does not depend on the replies' length.
import type { StepWork } from "@llmkit/model";
import { Group, type Shared } from "./group.js";
import type { Outcome, PoolRole, ReplicaModel, Requests } from "./model.js";

/**
 * Each request must fit the KV pool when it is alone. `shouldStop` is asked as each request ends, and once it says
 * so, the outcome is returned as it stands.
 */
export function simulate(
  model: ReplicaModel,
  role: PoolRole,
  requests: Requests,
  shouldStop?: (request: number, outcome: Outcome) => boolean,
): Outcome {
  const { arrivalMs } = requests;
  const count = arrivalMs.length;
  const outcome: Outcome = {
    firstTokenMs: new Float64Array(count),
    lastTokenMs: new Float64Array(count),
    blockedMs: { kv: 0, running: 0 },
    preemptions: 0,
  };
  let isStopped = false;
  const shared: Shared = {
    model,
    role,
    requests,
    outcome,
    generated: new Float64Array(count),
    lastStep: new Float64Array(count),
    onEnd(request) {
      if (shouldStop?.(request, outcome)) isStopped = true;
    },
  };
  const groups = Array.from({ length: model.groups }, () => new Group(shared));

  let nowMs = 0;
  let next = 0;
  let decodeStepMs = 0;
  while (!isStopped) {
    while (next < count && arrivalMs[next] <= nowMs) leastLoaded(groups).add(next++);
    let steps = Infinity;
    for (const group of groups) {
      group.schedule();
      steps = Math.min(steps, group.repeats);
    }
    if (steps === Infinity) {
      if (next === count) break;
      nowMs = arrivalMs[next];
      decodeStepMs = 0;
      continue;
    }

    const work = workOf(groups);
    let stepMs = model.stepMs(work);
    if (next < count) steps = Math.min(steps, Math.ceil((arrivalMs[next] - nowMs) / stepMs));
    if (steps > 1) {
      // A step's time grows in a straight line with the context, so the middle step stands for them all.
      work.decodeContext += (steps - 1) / 2;
      stepMs = model.stepMs(work);
    }
    if (work.prefillTokens === 0) decodeStepMs = stepMs;
    nowMs += steps * stepMs;
    for (const group of groups) {
      if (group.blockedBy) outcome.blockedMs[group.blockedBy] += (steps * stepMs) / groups.length;
      group.advance(steps, nowMs, model.pipelineSteps * decodeStepMs);
    }
  }
  return outcome;
}

function leastLoaded(groups: Group[]): Group {
  let least = groups[0];
  for (const group of groups) {
    if (group.load < least.load) least = group;
  }
  return least;
}

/** The groups wait for each other, so a step takes as long as the most work of each kind. */
function workOf(groups: Group[]): StepWork {
  const work = { decodes: 0, decodeContext: 0, prefillTokens: 0, prefillContext: 0, allTokens: 0 };
  for (const { decodes, contextSum, prefillTokens, prefillContextSum } of groups) {
    work.allTokens += decodes + prefillTokens;
    if (decodes > 0 && contextSum > work.decodes * work.decodeContext) {
      work.decodes = decodes;
      work.decodeContext = contextSum / decodes;
    }
    if (prefillTokens > work.prefillTokens) {
      work.prefillTokens = prefillTokens;
      work.prefillContext = prefillContextSum / prefillTokens;
    }
  }
  return work;
}
