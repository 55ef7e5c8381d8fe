// What every protocol does with a request: decode, queue, compute, encode, and account for it.
import { Code, ConnectError, type HandlerContext } from "@connectrpc/connect";
import { countTokens, type Job } from "@llmkit/expert-compute";
import type { DType, Tensor } from "@llmkit/tensor";
import type { Attachment } from "../rpc/attachment.js";
import { callOf } from "../rpc/grpc-server.js";
import { formatTiming, INFO_HEADER, TIMING_HEADER, WARMUP_HEADER } from "../rpc/metadata.js";
import { Refusal } from "../rpc/refusal.js";
import type { Batcher } from "./batcher.js";
import type { Counters } from "./counters.js";
import type { Held } from "./held.js";
import type { Monitor } from "./prometheus.js";

/** What requests of v1 and v2 must say, where the user has set it. */
export interface Demands {
  instanceId?: string;
  dtype?: DType;
  topK?: number;
}

export interface Served {
  held: Held;
  hiddenSize: number;
  /** It holds one expert of no model. */
  isLone: boolean;
  bareWorker: boolean;
  demands: Demands;
  /** As a header. */
  info: string;
  batcher: Batcher;
  counters: Counters;
  monitor?: Monitor;
}

export interface Decoded {
  layer: number;
  /** Each slot's expert, or the one expert of all tokens. */
  ids: Int32Array;
  job: Job;
  /** What the request and its output take in memory. */
  bytes: number;
  encode(output: Tensor): Attachment;
}

/** Attaches the output to the reply, or returns why it will not. Throws a status for any other failure. */
export async function serveCall(
  context: HandlerContext,
  served: Served,
  decode: () => Decoded,
): Promise<Refusal | undefined> {
  // On every reply, so that a client notices another server behind the address. HTTP/2 sends it only once.
  context.responseHeader.set(INFO_HEADER, served.info);
  const call = callOf(context);
  if (call.refusal) return call.refusal;
  const counters = context.requestHeader.has(WARMUP_HEADER) ? undefined : served.counters;
  const began = performance.now();
  let answered: number | undefined;
  counters?.begin(began);
  try {
    const { layer, ids, job, bytes, encode } = decode();
    const tokens = countTokens(job.input, served.hiddenSize);
    const slots = "expert" in job ? tokens : ids.reduce((count, id) => count + Number(id >= 0), 0);
    call.ticket.hold(bytes);

    const decoded = performance.now();
    const { output, ...pass } = await served.batcher.submit(job, { tokens, slots }, context.signal);
    const computed = performance.now();
    call.attachment = encode(output);

    const serializationMs = decoded - began + (performance.now() - computed);
    const queueMs = Math.max(0, computed - decoded - pass.computeMs);
    context.responseHeader.set(TIMING_HEADER, formatTiming({ serializationMs, queueMs, ...pass }));
    answered = tokens;
    if (counters) served.held.count(layer, ids, "expert" in job ? tokens : 1);
    if (counters) served.monitor?.answered(context.service.typeName, performance.now() - began, queueMs);
    return undefined;
  } catch (error) {
    call.refusal = Refusal.from(error);
    if (call.refusal) return call.refusal;
    throw ConnectError.from(error, Code.Internal);
  } finally {
    counters?.end(began, performance.now(), answered);
  }
}

export function checkDemands(
  { instanceId, dtype }: Demands,
  given: { instanceId: string; dtype: DType },
): void {
  if (instanceId !== undefined && given.instanceId !== instanceId)
    throw new Refusal(
      "invalid",
      `the instance id ${JSON.stringify(given.instanceId.slice(0, 60))} is not this worker's`,
    );
  if (dtype !== undefined && given.dtype !== dtype)
    throw new Refusal("invalid", `this worker takes ${dtype}, not ${given.dtype}`);
}
