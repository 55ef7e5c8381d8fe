// What every protocol does with a request: decode, queue, compute, encode, and account for it.
import { Code, ConnectError } from "@connectrpc/connect";
import type { ExpertJob } from "@llmkit/expert-compute";
import type { DType, Tensor } from "@llmkit/tensor";
import type { Call } from "../rpc/call.js";
import type { Attachment } from "../rpc/framing.js";
import { formatTiming, INFO_HEADER, TIMING_HEADER, WARMUP_HEADER } from "../rpc/metadata.js";
import { Refusal } from "../rpc/refusal.js";
import { type Batcher, sizeOf } from "./batcher.js";
import type { Counters } from "./counters.js";
import type { HeldExperts } from "./held-experts.js";
import type { MetricsServer } from "./prometheus.js";

/** What requests of v1 and v2 must say, where the user has set it. */
export interface Requirements {
  instanceId?: string;
  dtype?: DType;
  topK?: number;
}

export interface ServerState {
  held: HeldExperts;
  hiddenSize: number;
  /** The server was given no model, and holds one expert. */
  isSingleExpert: boolean;
  bareWorker: boolean;
  required: Requirements;
  /** The value of `INFO_HEADER`. */
  infoHeader: string;
  batcher: Batcher;
  counters: Counters;
  metrics?: MetricsServer;
}

export interface DecodedRequest {
  layer: number;
  /** Each slot's expert, or the one expert of all tokens. */
  ids: Int32Array;
  job: ExpertJob;
  /** What the request and its output take in memory. */
  bytes: number;
  encode(output: Tensor): Attachment;
}

/** Attaches the output to the reply, or returns why it will not. Throws a status for any other failure. */
export async function serveCall(
  call: Call,
  server: ServerState,
  decode: () => DecodedRequest,
): Promise<Refusal | undefined> {
  // On every reply, so that a client notices another server behind the address. HTTP/2 sends it only once.
  call.replyHeaders[INFO_HEADER] = server.infoHeader;
  if (call.refusal) return call.refusal;
  // A warm-up request is counted nowhere.
  const counters = call.requestHeaders[WARMUP_HEADER] ? undefined : server.counters;
  const began = performance.now();
  let answeredTokens: number | undefined;
  counters?.begin(began);
  try {
    const { layer, ids, job, bytes, encode } = decode();
    const size = sizeOf(job, server.hiddenSize);
    const { tokens } = size;
    call.ticket.hold(bytes);

    const decoded = performance.now();
    const { output, ...pass } = await server.batcher.submit(job, size, call.signal);
    const computed = performance.now();
    call.attachment = encode(output);

    const serializationMs = decoded - began + (performance.now() - computed);
    const queueMs = Math.max(0, computed - decoded - pass.computeMs);
    call.replyHeaders[TIMING_HEADER] = formatTiming({ serializationMs, queueMs, ...pass });
    answeredTokens = tokens;
    if (counters) {
      server.held.count(layer, ids, "expert" in job ? tokens : 1);
      server.metrics?.answered(call.service, performance.now() - began, queueMs);
    }
    return undefined;
  } catch (error) {
    call.refusal = Refusal.from(error);
    if (call.refusal) return call.refusal;
    throw ConnectError.from(error, Code.Internal);
  } finally {
    counters?.end(began, performance.now(), answeredTokens);
  }
}

const MAX_QUOTED_LENGTH = 60;

/** The start of a caller's text, for a refusal's message. */
export function quote(text: string): string {
  return JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH));
}

export function checkRequirements(
  { instanceId, dtype }: Requirements,
  given: { instanceId: string; dtype: DType },
): void {
  if (instanceId !== undefined && given.instanceId !== instanceId) {
    throw new Refusal("invalid", `the instance id ${quote(given.instanceId)} is not this worker's`);
  }
  if (dtype !== undefined && given.dtype !== dtype) {
    throw new Refusal("invalid", `this worker takes ${dtype}, not ${given.dtype}`);
  }
}
