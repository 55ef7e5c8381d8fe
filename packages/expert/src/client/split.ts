// Splits one layer's routed tokens into requests to the workers. A slot is one (token, expert) pair, and the slots
// are grouped by worker, or by expert where the protocol takes only one expert in a request.

import type { Routing } from "@llmkit/expert-compute";
import type { Tensor } from "@llmkit/tensor";
import type { Protocol } from "../option-table.js";
import type { CallOptions, ExpertClient, ForwardResult } from "./client.js";

export interface WorkerRequest {
  worker: number;
  /** The number of slots that the request computes. */
  slots: number;
  input: Tensor;
  /** For each row of the reply, the token that it adds to. */
  tokens: number[];
  /** For each row of the reply, its routing weight, unless the worker has applied that. */
  weights?: number[];
  send(client: ExpertClient, options: CallOptions): Promise<ForwardResult>;
}

export interface SplitOptions {
  protocol: Protocol;
  /** Makes v1 send one expert in each request. */
  bareWorker?: boolean;
  /** Each expert's worker. */
  owners: Int32Array;
}

export function splitRequest(
  input: Tensor,
  routing: Required<Routing>,
  { protocol, bareWorker, owners }: SplitOptions,
): WorkerRequest[] {
  const { ids } = routing;
  const byExpert = protocol === "v0" || (protocol === "v1" && bareWorker);
  const groups = new Map<number, number[]>();
  for (const [slot, id] of ids.entries()) {
    if (id < 0) continue;
    const key = byExpert ? id : owners[id];
    const group = groups.get(key);
    if (group) group.push(slot);
    else groups.set(key, [slot]);
  }
  return [...groups.values()].map((slots) => {
    const payload =
      protocol === "v2"
        ? summedPayload(input, routing, slots)
        : unweightedPayload(input, routing, slots, protocol, !byExpert);
    return { worker: owners[ids[slots[0]]], slots: slots.length, ...payload };
  });
}

type Payload = Omit<WorkerRequest, "worker" | "slots">;

/** For v2. A worker gets only the tokens that go to one of its experts, with the other workers' slots set to -1. */
function summedPayload(whole: Tensor, routing: Required<Routing>, slots: number[]): Payload {
  const { topK } = routing;
  const tokens = [...new Set(slots.map((slot) => Math.floor(slot / topK)))];
  const ids = new Int32Array(tokens.length * topK).fill(-1);
  const weights = new Float32Array(tokens.length * topK);
  let row = 0;
  for (const slot of slots) {
    if (tokens[row] !== Math.floor(slot / topK)) row++;
    ids[row * topK + (slot % topK)] = routing.ids[slot];
    weights[row * topK + (slot % topK)] = routing.weights[slot];
  }
  const input = tokens.length === whole.shape[0] ? whole : pickRows(whole, tokens);
  return { input, tokens, send: (client, options) => client.execute(input, { topK, ids, weights }, options) };
}

/** For v0 and v1. Every row of v1 must have the same number of experts, so a worker that serves only some of the
 * slots gets one row for each slot. */
function unweightedPayload(
  whole: Tensor,
  routing: Required<Routing>,
  slots: number[],
  protocol: Protocol,
  mayMixExperts: boolean,
): Payload {
  const tokens = slots.map((slot) => Math.floor(slot / routing.topK));
  const isWhole = mayMixExperts && slots.length === routing.ids.length;
  const input = isWhole ? whole : pickRows(whole, tokens);
  const ids = Int32Array.from(slots, (slot) => routing.ids[slot]);
  const topK = isWhole ? routing.topK : 1;
  return {
    input,
    tokens,
    weights: slots.map((slot) => routing.weights[slot]),
    send: (client, options) =>
      protocol === "v0"
        ? client.forward(input, { ...options, idx: ids[0] })
        : client.forwardEach(input, { topK, ids }, options),
  };
}

export function pickRows({ dtype, shape, data }: Tensor, rows: ArrayLike<number>): Tensor {
  const rowBytes = data.length / shape[0];
  const picked = new Uint8Array(rows.length * rowBytes);
  for (let at = 0; at < rows.length; at++) {
    picked.set(data.subarray(rows[at] * rowBytes, (rows[at] + 1) * rowBytes), at * rowBytes);
  }
  return { dtype, shape: [rows.length, shape[1]], data: picked };
}
