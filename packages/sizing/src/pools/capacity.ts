// The most requests a second that one replica could serve if they came evenly, by mean-value analysis. No real load
// does better, so this bounds the count of replicas from below, and spares most simulations.
import type { StepWork } from "@llmkit/model";
import type { PoolLimit } from "@llmkit/results";
import type { Workload } from "../demand/workload.js";
import type { PoolRole, ReplicaModel } from "../scheduler/model.js";

const BATCH_BISECTIONS = 12;

export interface Capacity {
  requestsPerS: number;
  /** The requests that decode at that rate, over all groups. */
  batch: number;
  limit: PoolLimit;
}

/** With `itlMs`, the mean time per token must stay within it, unless one request alone is already slower. */
export function capacityOf(
  model: ReplicaModel,
  role: PoolRole,
  workload: Workload,
  itlMs = Infinity,
): Capacity {
  const { groups, pool, maxRunning, reservesReply } = model;
  const { meanInput, meanOutput } = workload;
  if (role === "prefill") {
    return { requestsPerS: (1000 * groups) / promptMs(model, workload, 0), batch: groups, limit: "GPU time" };
  }

  const heldTokens = meanInput + (reservesReply ? meanOutput : meanOutput / 2);
  const inPool = Math.max(
    1,
    pool.capacity / (pool.perToken * heldTokens + pool.fixedFor(meanInput + meanOutput)),
  );
  const steps = Math.max(1, meanOutput - 1);
  /** A step, with its share of the prompts that replace the requests which end. */
  const tokenMs = (batch: number, prompts: number): number => {
    const stepMs = model.stepMs(decodeWork(workload, batch));
    return role === "decode" ? stepMs : stepMs + (prompts / steps) * promptMs(model, workload, batch);
  };

  let batch = Math.min(maxRunning, inPool);
  let limit: PoolLimit = inPool < maxRunning ? "KV cache" : "running limit";
  // A request's own prompt does not delay its tokens.
  if (tokenMs(batch, batch - 1) > itlMs) {
    let within = 1;
    for (let round = 0; round < BATCH_BISECTIONS; round++) {
      const middle = Math.sqrt(within * batch);
      if (tokenMs(middle, middle - 1) > itlMs) batch = middle;
      else within = middle;
    }
    limit = "ITL target";
  }
  return {
    requestsPerS: (1000 * groups * batch) / steps / tokenMs(batch, batch),
    batch: groups * batch,
    limit,
  };
}

function decodeWork({ meanInput, meanOutput }: Workload, decodes: number): StepWork {
  return { decodes, decodeContext: meanInput + meanOutput / 2, prefillTokens: 0, prefillContext: 0 };
}

/** The least time that a prompt adds beside `batch` decoding requests. */
function promptMs(model: ReplicaModel, workload: Workload, batch: number): number {
  const { meanInput, meanOutput, meanCached } = workload;
  const newTokens = Math.max(1, meanInput - meanCached);
  const decodes = model.mixesPrefill ? batch : 0;
  const beside = decodeWork(workload, decodes);
  const besideMs = decodes > 0 ? model.stepMs(beside) : 0;
  const msWithChunksOf = (prefillTokens: number): number => {
    const stepMs = model.stepMs({ ...beside, prefillTokens, prefillContext: meanCached + newTokens / 2 });
    return ((stepMs - besideMs) * newTokens) / prefillTokens;
  };
  const fullChunk = Math.max(1, Math.min(model.stepTokens - decodes, model.maxPrompts * newTokens));
  if (decodes === 0) return msWithChunksOf(fullChunk);
  // Prompt tokens cost least either in full steps, or spread over all steps while those wait for memory.
  return Math.min(
    msWithChunksOf(fullChunk),
    msWithChunksOf(Math.min(fullChunk, (batch * newTokens) / meanOutput)),
  );
}
