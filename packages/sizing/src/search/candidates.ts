// A pool that a search may choose: replicas of one layout in one role, with the cost of moving the KV cache.
import { type GpuSheet, kvBytesFor, type Placement } from "@llmkit/model";
import type { Demand } from "../demand/demand.js";
import { PoolSizer, type Precision } from "../pools/sizer.js";
import { type EngineReplica, schedulerModelOf } from "../replica.js";
import type { PoolRole } from "../scheduler/model.js";
import { isRack } from "./layouts.js";

/** The chance in a simulation of this length moves a count by a few percent, which is far less than the estimate's error. */
const PRECISION: Precision = { minRequests: 2000, requestsPerBatchSlot: 10, tolerance: 0.02 };
/** What clusters usually give each GPU: one port with NVLink machines, and a share of one with PCIe cards. */
const LINKED_GBPS = 400;
const PCIE_GBPS = 100;
const BYTES_PER_GBIT = 1e9 / 8;
/** A transfer reaches this share of the link's rate, after a handshake of this length. */
const TRANSFER_SHARE = 0.8;
const HANDSHAKE_MS = 5;

export interface PoolChoice {
  role: PoolRole;
  replica: EngineReplica;
  /** For a prefill pool: the layout that receives its KV cache. */
  receiver?: Placement;
}

export interface SearchContext {
  demand: Demand;
  networkGbps?: number;
}

/** With `slowdown`, each step takes that many times as long as estimated. */
export function sizerOf(choice: PoolChoice, context: SearchContext, slowdown = 1): PoolSizer {
  const { role, replica } = choice;
  const { demand } = context;
  const model = schedulerModelOf(replica, slowdown);
  const { placement } = replica;
  const spec = { role, model, gpus: placement.gpus, precision: PRECISION };
  if (role === "colocated") return new PoolSizer(demand, spec);

  const transferRate = (1000 * placement.attentionDp) / sendMs(placement, demand.isl, context);
  const frontEndMs = (tokens: number): number =>
    model.frontEndMs(tokens) + transferMs(choice, tokens, context);
  return new PoolSizer(demand, { ...spec, model: { ...model, frontEndMs }, transferRate });
}

/** The GPUs of a group move their parts of a request's cache at the same time, and the slower side decides. */
export function transferMs(
  { replica, receiver = replica.placement }: PoolChoice,
  tokens: number,
  context: SearchContext,
): number {
  return (
    HANDSHAKE_MS + Math.max(sendMs(replica.placement, tokens, context), sendMs(receiver, tokens, context))
  );
}

function sendMs({ cache, gpu }: Placement, tokens: number, { networkGbps }: SearchContext): number {
  const bytesPerS = networkGbps ? BYTES_PER_GBIT * networkGbps : usualNetworkBytesPerS(gpu);
  return (1000 * kvBytesFor(cache, tokens)) / (TRANSFER_SHARE * bytesPerS);
}

function usualNetworkBytesPerS(gpu: GpuSheet): number {
  if (isRack(gpu)) return gpu.linkBytesPerS;
  return BYTES_PER_GBIT * (gpu.hasDirectLink ? LINKED_GBPS : PCIE_GBPS);
}
