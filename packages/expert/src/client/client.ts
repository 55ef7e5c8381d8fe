import { Code, ConnectError } from "@connectrpc/connect";
import { ExpertComputation, ExpertForwardRequestSchema } from "@llmkit/proto";
import { codeOf, formatBytes, messageOf } from "@llmkit/system";
import { decodeTorch, encodeTorchPieces, type Tensor } from "@llmkit/tensor";
import { ExpertError } from "../error.js";
import { checkInteger, expertDefaults, integerOption } from "../options.js";
import { openChannel } from "../rpc/channel.js";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { checkHost, formatAddress } from "../rpc/listen.js";
import {
  INFO_HEADER,
  parseInfo,
  parseTiming,
  type ServerInfo,
  type ServerTiming,
  TIMING_HEADER,
  WARMUP_HEADER,
} from "../rpc/metadata.js";

export interface ExpertClientOptions {
  host?: string;
  port?: number;
  /** For each request. */
  timeoutMs?: number;
}

export interface ForwardOptions {
  /** Which expert, for servers that hold several. Both default to 0. */
  layer?: number;
  idx?: number;
  /** Asks an llmkit server to leave this request out of its figures. */
  warmup?: boolean;
  signal?: AbortSignal;
}

export interface ForwardResult {
  output: Tensor;
  /** From before the input is encoded until the output is decoded. */
  latencyMs: number;
  /** The client's encoding and decoding. */
  serializationMs: number;
  /** From llmkit servers only. */
  timing?: ServerTiming;
  /** From llmkit servers only. */
  server?: ServerInfo;
}

export interface ExpertClient {
  readonly address: string;
  /** Throws `server-unreachable`, `connection-failed`, `request-timeout`, `request-failed` or `bad-reply`. */
  forward(input: Tensor, options?: ForwardOptions): Promise<ForwardResult>;
  close(): void;
}

/** A client of protocol v0. Its requests share one connection, which opens on first use. */
export function createExpertClient(options: ExpertClientOptions = {}): ExpertClient {
  const address = formatAddress(
    checkHost(options.host ?? expertDefaults.host),
    integerOption(options, "port"),
  );
  const timeoutMs = integerOption(options, "timeoutMs");
  const channel = openChannel(address);
  let closed = false;
  let described: { header: string | null; server?: ServerInfo } = { header: null };
  return {
    address,
    close() {
      closed = true;
      channel.close();
    },
    async forward(input, { layer = 0, idx = 0, warmup = false, signal } = {}) {
      if (closed) throw new ExpertError("connection-failed", "the client is closed");
      checkInteger("layer", layer);
      checkInteger("idx", idx);
      const began = performance.now();
      const attachment = { field: ExpertForwardRequestSchema.field.tensor, pieces: encodeInput(input) };
      const request = { layer, idx, batchSize: input.shape.length > 1 ? input.shape[0] : 1 };
      const sent = performance.now();
      const { message, header } = await channel
        .transport(attachment)
        .unary(
          ExpertComputation.method.forward,
          signal,
          timeoutMs,
          warmup ? { [WARMUP_HEADER]: "1" } : {},
          request,
        )
        .catch((error) => {
          signal?.throwIfAborted();
          throw explain(ConnectError.from(error), address, timeoutMs);
        });
      const received = performance.now();
      const output = decodeOutput(message.outputTensor);
      const ended = performance.now();
      const info = header.get(INFO_HEADER);
      if (info !== described.header) described = { header: info, server: parseInfo(info) };
      return {
        output,
        latencyMs: ended - began,
        serializationMs: sent - began + (ended - received),
        timing: parseTiming(header.get(TIMING_HEADER)),
        server: described.server,
      };
    },
  };
}

function encodeInput(input: Tensor): Uint8Array[] {
  try {
    if (input.data.length <= MAX_TENSOR_BYTES) return encodeTorchPieces(input);
    throw new Error(`its ${formatBytes(input.data.length)} do not fit in a message of 100 MiB`);
  } catch (cause) {
    throw new ExpertError("invalid-input", `cannot send the input: ${messageOf(cause)}`, { cause });
  }
}

function decodeOutput(bytes: Uint8Array): Tensor {
  try {
    return decodeTorch(bytes, { maxBytes: MAX_TENSOR_BYTES });
  } catch (cause) {
    throw new ExpertError("bad-reply", `the reply holds no readable tensor: ${messageOf(cause)}`, { cause });
  }
}

const connectFailures: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ENOTFOUND: "unknown host",
  EAI_AGAIN: "unknown host",
  EHOSTUNREACH: "no route to the host",
  ENETUNREACH: "no route to the network",
  EADDRNOTAVAIL: "address not available",
  ETIMEDOUT: "connection timed out",
};

function explain(cause: ConnectError, address: string, timeoutMs: number): ExpertError {
  for (let inner: unknown = cause.cause; inner instanceof Error; inner = inner.cause) {
    const reason = connectFailures[codeOf(inner) ?? ""];
    if (reason)
      return new ExpertError("server-unreachable", `cannot reach a server at ${address}: ${reason}`, {
        cause,
      });
  }
  // A server sends this status too, and then the message is its own.
  if (cause.code === Code.DeadlineExceeded && !cause.metadata.has("grpc-status")) {
    const message = `no reply from ${address} within ${timeoutMs / 1000} s`;
    return new ExpertError("request-timeout", message, { cause, option: "timeoutMs" });
  }
  if (!cause.metadata.has("grpc-status") && cause.code !== Code.ResourceExhausted) {
    return new ExpertError("connection-failed", `no gRPC reply from ${address}: ${cause.rawMessage}`, {
      cause,
    });
  }
  const status = Code[cause.code].replace(/\B[A-Z]/g, "_$&").toUpperCase();
  return new ExpertError("request-failed", `${status}: ${cause.rawMessage.slice(0, 500)}`, { cause });
}
