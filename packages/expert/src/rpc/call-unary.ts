// Makes one unary call straight on an HTTP/2 stream, since connect's transport takes several times as long as the
// exchange itself.
import { constants, type IncomingHttpHeaders } from "node:http2";
import {
  type DescMessage,
  type DescMethodUnary,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
} from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { codeFromHttpStatus, findTrailerError } from "@connectrpc/connect/protocol-grpc";
import { formatBytes } from "@llmkit/core";
import { pathOf } from "./call.js";
import type { Channel } from "./channel.js";
import { type Attachment, frameMessage, GRPC_CONTENT_TYPE, MessageReader, writeAndEnd } from "./framing.js";
import { MAX_MESSAGE_BYTES } from "./limits.js";

export interface UnaryOptions {
  attachment?: Attachment;
  headers?: Record<string, string>;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface UnaryReply<Output extends DescMessage> {
  message: MessageShape<Output>;
  /** The reply's headers and its trailers. */
  headers: IncomingHttpHeaders;
}

/** Throws a `ConnectError`. Its metadata has a `grpc-status` only if the status came from the server. */
export async function callUnary<Input extends DescMessage, Output extends DescMessage>(
  channel: Channel,
  method: DescMethodUnary<Input, Output>,
  request: MessageInitShape<Input>,
  options: UnaryOptions,
): Promise<UnaryReply<Output>> {
  try {
    const reader = new MessageReader("reply");
    const body = frameMessage(method.input, request, options.attachment);
    const headers = await exchange(channel, pathOf(method), body, reader, options);
    if (headers["grpc-status"] !== "0") throw statusError(headers);
    if (reader.prefix?.isCompressed)
      throw new Error("the reply is compressed, which the client did not ask for");
    return { message: fromBinary(method.output, reader.finish()), headers };
  } catch (error) {
    throw ConnectError.from(error, Code.Internal);
  }
}

/** Sends the body, and feeds the reply's to the reader. Resolves to the reply's headers and trailers. */
function exchange(
  channel: Channel,
  path: string,
  body: Uint8Array[],
  reader: MessageReader,
  { headers, timeoutMs, signal }: UnaryOptions,
): Promise<IncomingHttpHeaders> {
  return new Promise((resolve, reject) => {
    const stream = channel.openStream({
      ":method": "POST",
      ":path": path,
      "content-type": GRPC_CONTENT_TYPE,
      te: "trailers",
      "grpc-timeout": `${Math.ceil(timeoutMs)}m`,
      ...headers,
    });
    let replyHeaders: IncomingHttpHeaders = {};

    function settle(error?: unknown): void {
      clearTimeout(deadline);
      signal?.removeEventListener("abort", cancel);
      if (error) reject(error);
      else resolve(replyHeaders);
      // A server may refuse a request before it has all of it.
      if (error || !stream.writableFinished) stream.close(constants.NGHTTP2_CANCEL);
    }
    const cancel = (): void => settle(new ConnectError("the call was cancelled", Code.Canceled));
    const expire = (): void => settle(new ConnectError("the deadline passed", Code.DeadlineExceeded));
    const deadline = setTimeout(expire, timeoutMs);
    signal?.addEventListener("abort", cancel);

    stream.on("response", (received) => {
      replyHeaders = received;
      const problem = findHttpProblem(received);
      if (problem) settle(problem);
    });
    stream.on("trailers", (trailers) => Object.assign(replyHeaders, trailers));
    stream.on("data", (chunk: Buffer) => {
      try {
        reader.add(chunk);
        checkLength(reader.prefix?.length ?? 0);
      } catch (error) {
        settle(error);
      }
    });
    // Without a status the stream was cut, and the error that says why follows its end.
    stream.on("end", () => {
      if (replyHeaders["grpc-status"] !== undefined) settle();
    });
    stream.on("error", settle);
    stream.on("close", () => settle());
    writeAndEnd(stream, body);
  });
}

function findHttpProblem(headers: IncomingHttpHeaders): ConnectError | undefined {
  const status = Number(headers[":status"]);
  if (status !== constants.HTTP_STATUS_OK)
    return new ConnectError(`HTTP ${status}`, codeFromHttpStatus(status));
  const type = headers["content-type"];
  if (type?.startsWith("application/grpc") || headers["grpc-status"] !== undefined) return undefined;
  return new ConnectError(`the reply's content type is ${type ?? "missing"}`, Code.Unknown);
}

function checkLength(length: number): void {
  if (length <= MAX_MESSAGE_BYTES) return;
  const problem = `the reply has ${length} bytes; the limit is ${formatBytes(MAX_MESSAGE_BYTES)}`;
  throw new ConnectError(problem, Code.ResourceExhausted);
}

function statusError(headers: IncomingHttpHeaders): ConnectError {
  const metadata = new Headers();
  for (const [name, value] of Object.entries(headers)) {
    if (!name.startsWith(":")) metadata.set(name, String(value));
  }
  return (
    findTrailerError(metadata) ?? new ConnectError("the stream ended without a status", Code.Unavailable)
  );
}
