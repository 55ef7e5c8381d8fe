// Unary calls to one server, with failures put into words.
import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { type CheckedOptions, codeOf } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";
import type { clientOptions } from "../option-table.js";
import { callUnary, type UnaryOptions, type UnaryReply } from "../rpc/call-unary.js";
import { openChannel } from "../rpc/channel.js";
import { MAX_QUOTED_ERROR_LENGTH } from "../rpc/limits.js";
import { formatAddress } from "../rpc/listen.js";
import { clientTls } from "../rpc/security.js";

export interface GrpcConnection {
  readonly address: string;
  call<Input extends DescMessage, Output extends DescMessage>(
    method: DescMethodUnary<Input, Output>,
    request: MessageInitShape<Input>,
    options: Omit<UnaryOptions, "timeoutMs">,
  ): Promise<UnaryReply<Output>>;
  close(): void;
}

export function connectTo(settings: CheckedOptions<typeof clientOptions>): GrpcConnection {
  const { host, port, timeoutMs, apiKey } = settings;
  const address = formatAddress(host, port);
  const credentials = apiKey === undefined ? undefined : { authorization: `Bearer ${apiKey}` };
  const channel = openChannel(host, port, clientTls(settings));
  let closed = false;
  const throwIfStopped = (signal?: AbortSignal): void => {
    signal?.throwIfAborted();
    if (closed) throw new ExpertError("connection-failed", "the client is closed");
  };
  return {
    address,
    close() {
      closed = true;
      channel.close();
    },
    async call(method, request, { attachment, headers, signal }) {
      throwIfStopped(signal);
      try {
        const options = { attachment, headers: { ...credentials, ...headers }, timeoutMs, signal };
        return await callUnary(channel, method, request, options);
      } catch (error) {
        throwIfStopped(signal);
        throw explain(ConnectError.from(error), address, timeoutMs);
      }
    },
  };
}

const UNKNOWN_METHOD_HINT = "the server does not speak this protocol, and an Expert Kit worker takes only v2";

const connectFailures: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ENOTFOUND: "unknown host",
  EAI_AGAIN: "unknown host",
  EHOSTUNREACH: "no route to the host",
  ENETUNREACH: "no route to the network",
  EADDRNOTAVAIL: "address not available",
  ETIMEDOUT: "connection timed out",
};

function unreachable(cause: ConnectError, address: string): ExpertError | undefined {
  const error = (reason: string, option?: string): ExpertError =>
    new ExpertError("server-unreachable", `cannot reach a server at ${address}: ${reason}`, {
      cause,
      option,
    });
  for (let inner: unknown = cause.cause; inner instanceof Error; inner = inner.cause) {
    const code = codeOf(inner) ?? "";
    if (connectFailures[code]) return error(connectFailures[code]);
    if (/CERT|^UNABLE_TO/.test(code)) {
      return error(`its certificate is not trusted: ${inner.message}`, "tlsCa");
    }
    if (code.startsWith("ERR_SSL")) return error("the TLS handshake failed; it may not use TLS", "tls");
  }
  return undefined;
}

function explain(cause: ConnectError, address: string, timeoutMs: number): ExpertError {
  const unreachableError = unreachable(cause, address);
  if (unreachableError) return unreachableError;
  // Failures on this side have a code too, so only a `grpc-status` shows that the server answered.
  const isFromServer = cause.metadata.has("grpc-status");
  if (cause.code === Code.DeadlineExceeded && !isFromServer) {
    const message = `no reply from ${address} within ${timeoutMs / 1000} s`;
    return new ExpertError("request-timeout", message, { cause, option: "timeoutMs" });
  }
  if (cause.code === Code.Unauthenticated) {
    const message = `UNAUTHENTICATED: ${address} wants a token, and got none or a wrong one`;
    return new ExpertError("request-failed", message, { cause, option: "apiKey" });
  }
  const hint = cause.code === Code.Unimplemented ? ` (${UNKNOWN_METHOD_HINT})` : "";
  // This side gives RESOURCE_EXHAUSTED for a message over the size limit, which is no fault of the connection.
  if (!isFromServer && cause.code !== Code.ResourceExhausted) {
    const message = `no gRPC reply from ${address}: ${cause.rawMessage}${hint}`;
    return new ExpertError("connection-failed", message, { cause });
  }
  // gRPC spells connect's `NotFound` as `NOT_FOUND`.
  const status = Code[cause.code].replace(/\B[A-Z]/g, "_$&").toUpperCase();
  const message = `${status}: ${cause.rawMessage.slice(0, MAX_QUOTED_ERROR_LENGTH)}${hint}`;
  // A worker serves one instance, whose id its controller chose.
  const option = /\binstance\b/i.test(cause.rawMessage) ? "instanceId" : undefined;
  return new ExpertError("request-failed", message, { cause, option });
}
