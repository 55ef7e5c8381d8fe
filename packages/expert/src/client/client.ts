// A client of one expert server. It sends a request in one of the protocols, and times the call.
import type { DescMessage } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { checkOptions, checkValue, formatBytes, messageOf, type OptionsOf } from "@llmkit/core";
import { ExpertError, type ExpertErrorCode, type Routing } from "@llmkit/expert-compute";
import { layerOrExpertIndex } from "@llmkit/expert-compute/option-table";
import { ComputationServiceV2, Health } from "@llmkit/proto";
import type { Tensor } from "@llmkit/tensor";
import { clientOptions } from "../option-table.js";
import { MAX_MESSAGE_BYTES, MAX_TENSOR_BYTES } from "../rpc/limits.js";
import {
  DESCRIBE_HEADER,
  INFO_HEADER,
  parseInfo,
  parseTiming,
  type ServerInfo,
  type ServerTiming,
  TIMING_HEADER,
  WARMUP_HEADER,
} from "../rpc/metadata.js";
import { BusyRetry } from "./busy-retry.js";
import { connectTo, type GrpcConnection } from "./connection.js";
import { type Exchange, exchangeV0, exchangeV1, exchangeV2 } from "./messages.js";

export interface ExpertClientOptions extends OptionsOf<typeof clientOptions> {}

export interface CallOptions {
  /** Default 0. */
  layer?: number;
  /** Asks an llmkit server to leave this request out of its figures. */
  warmup?: boolean;
  signal?: AbortSignal;
}

export interface ForwardOptions extends CallOptions {
  /** The expert. Default 0. */
  idx?: number;
}

export interface ForwardResult {
  output: Tensor;
  /** From before the input is encoded until the output is decoded. */
  latencyMs: number;
  /** The client's encoding and decoding. */
  serializationMs: number;
  /** How often a busy worker refused the request before it took it. The latency includes those waits. */
  retries: number;
  /** From llmkit servers only. */
  timing?: ServerTiming;
  /** From llmkit servers only. */
  server?: ServerInfo;
}

/** Calls throw `server-unreachable`, `connection-failed`, `request-timeout`, `request-failed` or `bad-reply`. */
export interface ExpertClient {
  readonly address: string;
  /** Protocol v0: all tokens through one expert. */
  forward(input: Tensor, options?: ForwardOptions): Promise<ForwardResult>;
  /** Protocol v1: each slot's output, unweighted, as `[tokens, topK, hidden]`. */
  forwardEach(input: Tensor, routing: Routing, options?: CallOptions): Promise<ForwardResult>;
  /** Protocol v2: each token's weighted sum. The `cause` of a refusal within the reply is the protocol's error message. */
  execute(input: Tensor, routing: Required<Routing>, options?: CallOptions): Promise<ForwardResult>;
  /** What an llmkit server holds. Undefined for any other that answers. */
  describe(options?: { signal?: AbortSignal }): Promise<ServerInfo | undefined>;
  close(): void;
}

/** The client's requests share one connection, which opens on first use. */
export function createExpertClient(options: ExpertClientOptions = {}): ExpertClient {
  const settings = checkOptions(clientOptions, options, ExpertError);
  const connection = connectTo(settings);
  const { instanceId, modelName } = settings;
  // Every reply repeats the server's description, so it is parsed only when it changes.
  let described: { header?: string; server?: ServerInfo } = {};
  const busyRetry = new BusyRetry(settings.timeoutMs);

  async function send<Input extends DescMessage, Output extends DescMessage>(
    input: Tensor,
    { layer = 0, warmup = false, signal }: CallOptions,
    encode: (layer: number) => Exchange<Input, Output>,
  ): Promise<ForwardResult> {
    const began = performance.now();
    const { method, request, attachment, decode } = attempt("invalid-input", "cannot send the input", () => {
      if (input.data.length > MAX_TENSOR_BYTES) {
        const limit = formatBytes(MAX_MESSAGE_BYTES);
        throw new Error(`its ${formatBytes(input.data.length)} do not fit in a message of ${limit}`);
      }
      return encode(checkIndex("layer", layer));
    });
    const sent = performance.now();
    const warmupHeader = warmup ? { [WARMUP_HEADER]: "1" } : undefined;
    const call = () => connection.call(method, request, { attachment, headers: warmupHeader, signal });
    const isV2 = method.parent === ComputationServiceV2;
    const { reply, retries } = isV2 ? await busyRetry.run(call) : { reply: await call(), retries: 0 };
    const { message, headers } = reply;
    const received = performance.now();
    const output = attempt("bad-reply", "the reply holds no readable tensor", () => decode(message));
    const ended = performance.now();
    const info = headers[INFO_HEADER]?.toString();
    if (info !== described.header) described = { header: info, server: parseInfo(info) };
    return {
      output,
      latencyMs: ended - began,
      serializationMs: sent - began + (ended - received),
      retries,
      timing: parseTiming(headers[TIMING_HEADER]?.toString()),
      server: described.server,
    };
  }

  return {
    address: connection.address,
    close: connection.close,
    describe: ({ signal } = {}) => describe(connection, signal),
    forward: (input, call = {}) =>
      send(input, call, (layer) => exchangeV0(input, layer, checkIndex("idx", call.idx ?? 0))),
    forwardEach: (input, routing, call = {}) =>
      send(input, call, (layer) => exchangeV1(input, routing, { layer, instanceId, modelName })),
    execute: (input, routing, call = {}) =>
      send(input, call, (layer) => exchangeV2(input, routing, { layer, instanceId })),
  };
}

async function describe(connection: GrpcConnection, signal?: AbortSignal): Promise<ServerInfo | undefined> {
  try {
    const { headers } = await connection.call(
      Health.method.check,
      {},
      { headers: { [DESCRIBE_HEADER]: "1" }, signal },
    );
    return parseInfo(headers[INFO_HEADER]?.toString());
  } catch (error) {
    if (!(error instanceof ExpertError) || error.option === "apiKey") throw error;
    const lacksHealth = error.cause instanceof ConnectError && error.cause.code === Code.Unimplemented;
    if (lacksHealth || error.code === "request-failed") return undefined;
    throw error;
  }
}

function checkIndex(name: string, index: number): number {
  return checkValue(name, layerOrExpertIndex, index, ExpertError);
}

/** Runs `action`, and turns any other error than an `ExpertError` into one with this code. */
function attempt<Value>(code: ExpertErrorCode, what: string, action: () => Value): Value {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof ExpertError) throw cause;
    throw new ExpertError(code, `${what}: ${messageOf(cause)}`, { cause });
  }
}
