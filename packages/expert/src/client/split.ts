// Cuts one layer's tokens into the requests that a protocol needs.

import type { Routing } from "@llmkit/expert-compute";
import type { Tensor } from "@llmkit/tensor";
import type { CallOptions, ExpertClient, ForwardResult } from "./client.js";

export const protocols = ["v0", "v1", "v2"] as const;
export type Protocol = (typeof protocols)[number];

export interface Part {
  worker: number;
  /** Token and expert pairs. */
  slots: number;
  input: Tensor;
  /** For each row of the reply, the token that it adds to, and with what weight if the worker has applied none. */
  tokens: number[];
  weights?: number[];
  send(client: ExpertClient, options: CallOptions): Promise<ForwardResult>;
}

export interface Split {
  protocol: Protocol;
  /** v1 with one expert a request. */
  bareWorker?: boolean;
  /** By expert. */
  owners: Int32Array;
}

export function splitRequest(
  input: Tensor,
  routing: Required<Routing>,
  { protocol, bareWorker, owners }: Split,
): Part[] {
  const { ids } = routing;
  const byExpert = protocol === "v0" || (protocol === "v1" && bareWorker);
  const groups = new Map<number, number[]>();
  for (const [slot, id] of ids.entries()) {
    if (id < 0) continue;
    const key = byExpert ? id : owners[id];
    if (groups.get(key)?.push(slot) === undefined) groups.set(key, [slot]);
  }
  return [...groups.values()].map((slots) => ({
    worker: owners[ids[slots[0]]],
    slots: slots.length,
    ...(protocol === "v2"
      ? summedPart(input, routing, slots)
      : unweightedPart(input, routing, slots, protocol, !byExpert)),
  }));
}

type Request = Omit<Part, "worker" | "slots">;

/** A worker gets only the tokens that it has a slot of, with the others' slots at -1. */
function summedPart(whole: Tensor, routing: Required<Routing>, slots: number[]): Request {
  const { topK } = routing;
  const tokens = [...new Set(slots.map((slot) => Math.floor(slot / topK)))];
  const [ids, weights] = [
    new Int32Array(tokens.length * topK).fill(-1),
    new Float32Array(tokens.length * topK),
  ];
  let row = 0;
  for (const slot of slots) {
    if (tokens[row] !== Math.floor(slot / topK)) row++;
    ids[row * topK + (slot % topK)] = routing.ids[slot];
    weights[row * topK + (slot % topK)] = routing.weights[slot];
  }
  const input = tokens.length === whole.shape[0] ? whole : pickRows(whole, tokens);
  return { input, tokens, send: (client, options) => client.execute(input, { topK, ids, weights }, options) };
}

/** v1 wants the same number of experts for each row, so a share of the slots goes as a row each. */
function unweightedPart(
  whole: Tensor,
  routing: Required<Routing>,
  slots: number[],
  protocol: Protocol,
  mayMix: boolean,
): Request {
  const tokens = slots.map((slot) => Math.floor(slot / routing.topK));
  const isWhole = mayMix && slots.length === routing.ids.length;
  const input = isWhole ? whole : pickRows(whole, tokens);
  const ids = Int32Array.from(slots, (slot) => routing.ids[slot]);
  return {
    ...{ input, tokens, weights: slots.map((slot) => routing.weights[slot]) },
    send: (client, options) =>
      protocol === "v0"
        ? client.forward(input, { ...options, idx: ids[0] })
        : client.forwardEach(input, { topK: isWhole ? routing.topK : 1, ids }, options),
  };
}

export function pickRows({ dtype, shape, data }: Tensor, rows: ArrayLike<number>): Tensor {
  const rowBytes = data.length / shape[0];
  const picked = new Uint8Array(rows.length * rowBytes);
  for (let at = 0; at < rows.length; at++)
    picked.set(data.subarray(rows[at] * rowBytes, (rows[at] + 1) * rowBytes), at * rowBytes);
  return { dtype, shape: [rows.length, shape[1]], data: picked };
}
