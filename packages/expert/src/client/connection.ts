// Unary calls to one server, with failures put into words.
import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { codeOf } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";
import { expertDefaults, integerOption } from "../options.js";
import type { Attachment } from "../rpc/attachment.js";
import { openChannel } from "../rpc/channel.js";
import { checkHost, formatAddress } from "../rpc/listen.js";
import { type ClientSecurity, checkApiKey, clientTls } from "../rpc/security.js";

export interface ConnectionOptions extends ClientSecurity {
  host?: string;
  port?: number;
  /** For each request. The server is told, and drops a request whose time is up. */
  timeoutMs?: number;
}

export interface Connection {
  readonly address: string;
  call<Input extends DescMessage, Output extends DescMessage>(
    method: DescMethodUnary<Input, Output>,
    request: MessageInitShape<Input>,
    options: { attachment?: Attachment; header?: Record<string, string>; signal?: AbortSignal },
  ): Promise<{ message: MessageShape<Output>; header: Headers }>;
  close(): void;
}

export function connectTo(options: ConnectionOptions): Connection {
  const address = formatAddress(
    checkHost(options.host ?? expertDefaults.host),
    integerOption(options, "port"),
  );
  const timeoutMs = integerOption(options, "timeoutMs");
  const credentials =
    options.apiKey === undefined ? undefined : { authorization: `Bearer ${checkApiKey(options.apiKey)}` };
  const channel = openChannel(address, clientTls(options));
  // A call whose session is destroyed under it would otherwise wait out its timeout.
  const calls = new Set<AbortController>();
  let closed = false;
  const check = (signal?: AbortSignal): void => {
    signal?.throwIfAborted();
    if (closed) throw new ExpertError("connection-failed", "the client is closed");
  };
  return {
    address,
    close() {
      closed = true;
      for (const call of calls) call.abort();
      channel.close();
    },
    async call(method, request, { attachment, header, signal }) {
      check(signal);
      const call = new AbortController();
      const abort = (): void => call.abort();
      signal?.addEventListener("abort", abort);
      calls.add(call);
      try {
        return await channel
          .transport(attachment)
          .unary(method, call.signal, timeoutMs, { ...credentials, ...header }, request);
      } catch (error) {
        check(signal);
        throw explain(ConnectError.from(error), address, timeoutMs);
      } finally {
        calls.delete(call);
        signal?.removeEventListener("abort", abort);
      }
    },
  };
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

function unreachable(cause: ConnectError, address: string): ExpertError | undefined {
  const error = (reason: string, option?: string): ExpertError =>
    new ExpertError("server-unreachable", `cannot reach a server at ${address}: ${reason}`, {
      cause,
      option,
    });
  for (let inner: unknown = cause.cause; inner instanceof Error; inner = inner.cause) {
    const code = codeOf(inner) ?? "";
    if (connectFailures[code]) return error(connectFailures[code]);
    if (/CERT|^UNABLE_TO/.test(code))
      return error(`its certificate is not trusted: ${inner.message}`, "tlsCa");
    if (code.startsWith("ERR_SSL")) return error("the TLS handshake failed; it may not use TLS", "tls");
  }
  return undefined;
}

function explain(cause: ConnectError, address: string, timeoutMs: number): ExpertError {
  const absent = unreachable(cause, address);
  if (absent) return absent;
  // A server sends this status too, and then the message is its own.
  if (cause.code === Code.DeadlineExceeded && !cause.metadata.has("grpc-status")) {
    const message = `no reply from ${address} within ${timeoutMs / 1000} s`;
    return new ExpertError("request-timeout", message, { cause, option: "timeoutMs" });
  }
  if (cause.code === Code.Unauthenticated)
    return new ExpertError(
      "request-failed",
      `UNAUTHENTICATED: ${address} wants a token, and got none or a wrong one`,
      { cause, option: "apiKey" },
    );
  if (!cause.metadata.has("grpc-status") && cause.code !== Code.ResourceExhausted)
    return new ExpertError("connection-failed", `no gRPC reply from ${address}: ${cause.rawMessage}`, {
      cause,
    });
  const status = Code[cause.code].replace(/\B[A-Z]/g, "_$&").toUpperCase();
  return new ExpertError("request-failed", `${status}: ${cause.rawMessage.slice(0, 500)}`, { cause });
}
