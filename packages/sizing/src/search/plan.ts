// Works out all that is shown of a plan that the search has found.
import { shellQuote, sum } from "@llmkit/core";
import { kvBytesFor, type ModelShape } from "@llmkit/model";
import type { Case, DeploymentPlan, PlanCost, PlannedPool } from "@llmkit/results";
import { estimatedCase, exactMetric } from "../cases.js";
import type { Demand } from "../demand/demand.js";
import type { ClosedLoad } from "../estimate/closed-loop.js";
import { noveltiesAt, usualInterval } from "../estimate/correct.js";
import { describeShortfall, describeSplit, layoutOf } from "../model.js";
import { type SearchContext, sizerOf, transferMs } from "./candidates.js";
import { type FoundPlan, gpusOf, type SizedPool } from "./search.js";

const SECONDS_PER_HOUR = 3600;
/** The curve of cost against latency has a point at each of these multiples of the plan's replicas. */
const CURVE_MULTIPLES = [1, 1.25, 1.5, 2, 3];
/** The launch command's context length is the longest request, rounded up to this. */
const CONTEXT_STEP = 1024;

const METRICS = {
  gpus: { ...exactMetric("GPUs", "lower"), primary: true },
  gpus_low: exactMetric("GPUs"),
  gpus_high: exactMetric("GPUs"),
  replicas: exactMetric("replicas"),
  cost_per_hour: exactMetric("cost", "lower"),
  cost_per_million_tokens: { ...exactMetric("cost", "lower"), primary: true },
  cost_per_million_output_tokens: exactMetric("cost", "lower"),
  ttft_ms: exactMetric("ms", "lower"),
  itl_ms: exactMetric("ms", "lower"),
  max_request_rate: exactMetric("requests/s", "higher"),
};

export function describePlan(
  { offer, pools }: FoundPlan,
  context: SearchContext,
  isPriced: boolean,
): DeploymentPlan {
  const { demand } = context;
  const costAt = (gpus: number): PlanCost | undefined =>
    isPriced ? costOf(gpus * offer.price, demand) : undefined;
  const loadOf = (pool: SizedPool): ClosedLoad => ({
    isl: demand.isl,
    osl: demand.osl,
    concurrency: sizerOf(pool, context).meanBatch(pool.replicas),
  });
  /** The GPUs that the pools need if their steps are as fast or as slow as one end of the estimate's interval. */
  const gpusAt = (end: "low" | "high"): number | undefined => {
    const counts = pools.map((pool) => {
      const sizer = sizerOf(pool, context, Math.exp(usualInterval(pool.replica, loadOf(pool), "tpot")[end]));
      const replicas = sizer.meets(sizer.idle()) ? sizer.fewest() : undefined;
      return replicas && gpusOf([{ ...pool, replicas }]);
    });
    return counts.includes(undefined) ? undefined : sum(counts);
  };

  const gpus = gpusOf(pools);
  const high = gpusAt("high");
  const doubts = pools.flatMap((pool) => noveltiesAt(pool.replica, loadOf(pool)).map(({ reason }) => reason));
  const splits = pools.map(({ replicas, replica }) => `${replicas} × ${describeSplit(replica.placement)}`);
  return {
    name: `${offer.gpu.name}, ${splits.length === 1 ? splits[0] : `prefill ${splits[0]}, decode ${splits[1]}`}`,
    gpu: offer.gpu.name,
    gpus,
    // Chance in the simulations must not put the plan outside its own range.
    gpuRange: { low: Math.min(gpus, gpusAt("low") ?? gpus), high: high && Math.max(gpus, high) },
    pools: pools.map((pool) => plannedPool(pool, context)),
    cost: costAt(gpus),
    doubts: [...new Set(doubts)],
    curve: CURVE_MULTIPLES.map((multiple, step) => {
      const grown = pools.map((pool) => ({
        ...pool,
        replicas: Math.max(pool.replicas + step, Math.ceil(multiple * pool.replicas)),
      }));
      const latencies = grown.map((pool) => sizerOf(pool, context).latencies(pool.replicas));
      return {
        gpus: gpusOf(grown),
        costPerMillionTokens: costAt(gpusOf(grown))?.perMillionTokens,
        ttftMs: latencies[0].ttftMs,
        itlMs: latencies[latencies.length - 1].itlMs,
      };
    }),
  };
}

function plannedPool(pool: SizedPool, context: SearchContext): PlannedPool {
  return {
    role: pool.role,
    layout: layoutOf(pool.replica),
    ...sizerOf(pool, context).describe(pool.replicas),
    transferMs: pool.role === "prefill" ? transferMs(pool, context.demand.isl, context) : undefined,
  };
}

function costOf(perHour: number, { requestRate, workload }: Demand): PlanCost {
  const perMillion = (tokens: number): number => (1e6 * perHour) / (SECONDS_PER_HOUR * requestRate * tokens);
  return {
    perHour,
    perMillionTokens: perMillion(workload.meanInput + workload.meanOutput),
    perMillionOutputTokens: perMillion(workload.meanOutput),
  };
}

export function caseOf(plan: DeploymentPlan, params: Case["params"], settings: Case["settings"]): Case {
  const { name, gpu, gpus, gpuRange, cost, pools, curve } = plan;
  return estimatedCase({
    name,
    params: {
      ...params,
      gpu,
      layout: pools.map(({ role, layout }) => `${role}: ${layout.description}`).join("; "),
    },
    settings,
    metrics: METRICS,
    values: {
      gpus,
      gpus_low: gpuRange.low,
      gpus_high: gpuRange.high,
      replicas: sum(pools.map(({ replicas }) => replicas)),
      cost_per_hour: cost?.perHour,
      cost_per_million_tokens: cost?.perMillionTokens,
      cost_per_million_output_tokens: cost?.perMillionOutputTokens,
      ttft_ms: curve[0].ttftMs,
      itl_ms: curve[0].itlMs,
      max_request_rate: Math.min(...pools.map(({ maxRequestRate }) => maxRequestRate)),
    },
  });
}

export interface Checkpoint {
  /** What the engine is given as the model. */
  model: string;
  revision?: string;
  shape: ModelShape;
  quantisesToFp8: boolean;
}

export function launchCommand(
  { role, replica }: SizedPool,
  checkpoint: Checkpoint,
  { workload }: Demand,
): string {
  const { placement, limits, engine } = replica;
  const { model, revision, shape, quantisesToFp8 } = checkpoint;
  // A chat template adds some tokens, so the length is rounded up where the model and the pool allow it.
  const roomy = CONTEXT_STEP * (Math.floor(workload.longest / CONTEXT_STEP) + 1);
  const contextLength = describeShortfall(placement, roomy)
    ? workload.longest
    : Math.min(roomy, shape.maxContext ?? roomy);
  const words = engine.command({
    stepTokens: limits.stepTokens,
    // Engines refuse a running limit for which the pool has too few states.
    maxRunning: Math.min(
      limits.maxRunning,
      Math.floor(placement.memory.kvBytes / kvBytesFor(placement.cache, 1)),
    ),
    model,
    revision,
    role,
    gpus: placement.gpus,
    attentionDp: placement.attentionDp,
    expertParallel: placement.expertParallel,
    quantisesToFp8,
    hasFp8Cache: placement.cache.dtype === "fp8",
    contextLength: Math.max(contextLength, workload.longest),
  });
  return words.map(shellQuote).join(" ");
}
