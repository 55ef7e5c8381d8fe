// Finds the cheapest deployments by branch and bound. Mean-value analysis gives each layout a cost that it cannot
// beat. The layouts are simulated in that order, and one is skipped once its bound is above the plans already found.
import { setImmediate } from "node:timers/promises";
import { minOf } from "@llmkit/core";
import type { GpuSheet } from "@llmkit/model";
import { describeShortfall, describeSplit } from "../model.js";
import type { PoolSizer } from "../pools/sizer.js";
import type { EngineReplica } from "../replica.js";
import type { PoolRole } from "../scheduler/model.js";
import { type PoolChoice, type SearchContext, sizerOf } from "./candidates.js";

/** Separate pools are harder to run, so they lose a tie with co-located replicas. */
const TIE_BREAK = 1e-9;

export interface GpuOffer {
  gpu: GpuSheet;
  /** The price of a GPU-hour, or 1 where the fewest GPUs win. */
  price: number;
  /** Every layout, by rising count of GPUs. */
  replicas: EngineReplica[];
}

export interface SizedPool extends PoolChoice {
  replicas: number;
}

export interface FoundPlan {
  offer: GpuOffer;
  pools: SizedPool[];
  /** What plans are ranked by. */
  rank: number;
}

export interface SearchOutcome {
  plans: FoundPlan[];
  rejected: { gpu: string; reason: string }[];
}

interface Candidate extends PoolChoice {
  sizer: PoolSizer;
  /** The fewest GPUs that could do, and the same before the replicas are rounded up. */
  minGpus: number;
  busyGpus: number;
}

/** A co-located layout, or the best pair of pools on one GPU. */
interface Branch {
  offer: GpuOffer;
  minGpus: number;
  busyGpus: number;
  penalty: number;
  /** Gives undefined unless the targets can be met with at most this many GPUs. */
  solve(maxGpus: number): SizedPool[] | undefined;
}

export async function searchPlans(
  offers: GpuOffer[],
  context: SearchContext,
  { top, signal }: { top: number; signal?: AbortSignal },
): Promise<SearchOutcome> {
  const branches = offers.flatMap((offer) => branchesOf(offer, context));
  const costOf = ({ offer, penalty }: Branch, gpus: number): number => offer.price * gpus * (1 + penalty);
  // Among plans of one cost, the one with the most room is found first, and stays.
  branches.sort(
    (a, b) => costOf(a, a.minGpus) - costOf(b, b.minGpus) || costOf(a, a.busyGpus) - costOf(b, b.busyGpus),
  );

  // The plans are shared out among the GPUs, so that the runners-up show what else would do.
  const perGpu = Math.ceil(top / Math.max(1, new Set(branches.map(({ offer }) => offer)).size));
  let plans: FoundPlan[] = [];
  for (const branch of branches) {
    const { offer } = branch;
    const sameGpu = plans.filter((plan) => plan.offer === offer);
    const rankToBeat = Math.min(plans[top - 1]?.rank ?? Infinity, sameGpu[perGpu - 1]?.rank ?? Infinity);
    const maxGpus = Math.ceil((rankToBeat / costOf(branch, 1)) * (1 - TIE_BREAK / 2)) - 1;
    if (branch.minGpus > maxGpus) continue;
    // This lets a signal's handler run.
    await setImmediate();
    signal?.throwIfAborted();
    const pools = branch.solve(maxGpus);
    if (!pools) continue;
    plans = plans.filter((plan) => plan !== sameGpu[perGpu - 1]);
    plans.push({ offer, pools, rank: costOf(branch, gpusOf(pools)) });
    plans = plans.sort((a, b) => a.rank - b.rank).slice(0, top);
  }

  const isRejected = (offer: GpuOffer): boolean =>
    plans.length === 0 || !branches.some((branch) => branch.offer === offer);
  return {
    plans,
    rejected: offers
      .filter(isRejected)
      .map((offer) => ({ gpu: offer.gpu.name, reason: whyNot(offer, context) })),
  };
}

export function gpusOf(pools: SizedPool[]): number {
  return pools.reduce((gpus, { replicas, replica }) => gpus + replicas * replica.placement.gpus, 0);
}

function branchesOf(offer: GpuOffer, context: SearchContext): Branch[] {
  const branches = candidatesOf(offer, context, "colocated").map(
    (candidate): Branch => ({
      offer,
      minGpus: candidate.minGpus,
      busyGpus: candidate.busyGpus,
      penalty: 0,
      solve(maxGpus) {
        const pool = smallestPool([candidate], maxGpus);
        return pool && [pool];
      },
    }),
  );
  const prefills = candidatesOf(offer, context, "prefill");
  const decodes = candidatesOf(offer, context, "decode");
  if (prefills.length === 0 || decodes.length === 0) return branches;

  const separate: Branch = {
    offer,
    minGpus: prefills[0].minGpus + decodes[0].minGpus,
    busyGpus: prefills[0].busyGpus + decodes[0].busyGpus,
    penalty: TIE_BREAK,
    solve(maxGpus) {
      // The decode pool comes first, since its layout decides how long the transfer takes.
      const decode = smallestPool(decodes, maxGpus - prefills[0].minGpus);
      if (!decode) return undefined;
      const senders = candidatesOf(offer, context, "prefill", decode.replica);
      const prefill = smallestPool(senders, maxGpus - gpusOf([decode]));
      return prefill && [prefill, decode];
    },
  };
  return [...branches, separate];
}

function fittingReplicas({ replicas }: GpuOffer, { demand }: SearchContext): EngineReplica[] {
  return replicas.filter(({ placement }) => !describeShortfall(placement, demand.workload.longest));
}

/** The layouts that meet the targets when they are idle, the most promising first. */
function candidatesOf(
  offer: GpuOffer,
  context: SearchContext,
  role: PoolRole,
  receiver?: EngineReplica,
): Candidate[] {
  const candidates = fittingReplicas(offer, context).flatMap((replica): Candidate[] => {
    const choice = { role, replica, receiver: receiver?.placement };
    const sizer = sizerOf(choice, context);
    if (!sizer.meets(sizer.idle())) return [];
    const { gpus } = replica.placement;
    return [
      {
        ...choice,
        sizer,
        minGpus: gpus * Math.ceil(sizer.replicaBound),
        busyGpus: gpus * sizer.replicaBound,
      },
    ];
  });
  return candidates.sort((a, b) => a.minGpus - b.minGpus || a.busyGpus - b.busyGpus);
}

function smallestPool(candidates: Candidate[], maxGpus: number): SizedPool | undefined {
  let best: SizedPool | undefined;
  for (const { role, replica, receiver, sizer } of candidates) {
    const allowedGpus = best ? gpusOf([best]) - 1 : maxGpus;
    const replicas = sizer.fewest(Math.floor(allowedGpus / replica.placement.gpus));
    if (replicas !== undefined) best = { role, replica, receiver, replicas };
  }
  return best;
}

/** What the GPU lacks, or the best that it can do. */
function whyNot(offer: GpuOffer, context: SearchContext): string {
  const { demand } = context;
  const fitting = fittingReplicas(offer, context);
  if (fitting.length === 0) {
    const placements = offer.replicas.map(({ placement }) => placement);
    const roomiest = placements.reduce((best, each) =>
      each.memory.kvBytes > best.memory.kvBytes ? each : best,
    );
    return `the model does not fit; ${describeShortfall(roomiest, demand.workload.longest)}`;
  }
  const idle = fitting.map((replica) => ({
    replica,
    ...sizerOf({ role: "colocated", replica }, context).idle(),
  }));
  const describeBest = (name: string, key: "ttftMs" | "itlMs"): string => {
    const bestMs = minOf(idle.map((each) => each[key]));
    const { placement } = idle[idle.findIndex((each) => each[key] === bestMs)].replica;
    const verdict = bestMs > demand[key] ? `, above the target of ${demand[key]}` : "";
    return `${name} is ${bestMs.toFixed(1)} ms (${describeSplit(placement)})${verdict}`;
  };
  return `on an idle replica, the best ${describeBest("TTFT", "ttftMs")}, and the best ${describeBest("ITL", "itlMs")}`;
}
