// Serves one unary call straight on its HTTP/2 stream. connect's handlers take several times as long as the exchange
// itself, and have no hook before a body is read, which is when a full server must refuse a request.
import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { create, fromBinary, type Message } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { parseTimeout } from "@connectrpc/connect/protocol-grpc";
import { compressionGzip } from "@connectrpc/connect-node";
import { formatBytes, MAX_TIMER_MS, messageOf } from "@llmkit/core";
import type { Ticket } from "./admission.js";
import type { Call, Route } from "./call.js";
import {
  frameMessage,
  GRPC_CONTENT_TYPE,
  type MessagePrefix,
  MessageReader,
  writeAndEnd,
} from "./framing.js";
import { MAX_MESSAGE_BYTES } from "./limits.js";
import { Refusal } from "./refusal.js";

/** A caller that stops sending or reading is dropped after this, or it would hold its place in the queue for ever. */
const STALL_MS = 60_000;

const OK_TRAILERS = { "grpc-status": "0" };

const failureNames: Partial<Record<Code, string>> = {
  [Code.Canceled]: "cancelled",
  [Code.DeadlineExceeded]: "deadline",
  [Code.InvalidArgument]: "invalid",
  [Code.ResourceExhausted]: "too_large",
};

/** Resolves to why the call got no answer, or to undefined if it got one. */
export async function answerStream(
  { method, answer }: Route,
  stream: ServerHttp2Stream,
  requestHeaders: IncomingHttpHeaders,
  ticket: Ticket,
): Promise<string | undefined> {
  const stop = new AbortController();
  const call: Call = {
    service: method.parent.typeName,
    requestHeaders,
    replyHeaders: { "content-type": GRPC_CONTENT_TYPE },
    signal: stop.signal,
    ticket,
  };
  stream.once("close", () => {
    ticket.release();
    if (!stream.headersSent) stop.abort(new ConnectError("the caller has gone", Code.Canceled));
  });
  stream.on("timeout", () => {
    // Silence is normal only between the request's end and the start of the reply.
    const isComputing = stream.readableEnded && !stream.headersSent;
    if (!isComputing) stream.destroy();
  });
  stream.setTimeout(STALL_MS);

  let deadline: NodeJS.Timeout | undefined;
  try {
    deadline = startDeadline(requestHeaders, stop);
    const reply = await answer(await readRequest(method, stream, call), call);
    stop.signal.throwIfAborted();
    respond(stream, call, OK_TRAILERS, frameMessage(method.output, reply, call.attachment));
    if (call.refusal) ticket.release();
    return call.refusal?.reason;
  } catch (error) {
    const { code, rawMessage } = ConnectError.from(error, Code.Internal);
    ticket.release();
    respond(
      stream,
      call,
      { "grpc-status": String(code), "grpc-message": encodeURIComponent(rawMessage) },
      [],
    );
    return call.refusal?.reason ?? failureNames[code] ?? "failed";
  } finally {
    clearTimeout(deadline);
  }
}

function startDeadline(headers: IncomingHttpHeaders, stop: AbortController): NodeJS.Timeout | undefined {
  const { timeoutMs, error } = parseTimeout(headers["grpc-timeout"]?.toString() ?? null, Infinity);
  if (error) throw error;
  // A deadline that is later than a timer can wait is taken for none.
  if (timeoutMs === undefined || timeoutMs > MAX_TIMER_MS) return undefined;
  return setTimeout(
    () => stop.abort(new ConnectError("the deadline passed", Code.DeadlineExceeded)),
    timeoutMs,
  );
}

function respond(
  stream: ServerHttp2Stream,
  call: Call,
  trailers: Record<string, string>,
  body: Uint8Array[],
): void {
  if (stream.closed || stream.destroyed) return;
  stream.respond(call.replyHeaders, { waitForTrailers: true });
  stream.once("wantTrailers", () => stream.sendTrailers(trailers));
  writeAndEnd(stream, body);
}

async function readRequest(method: Route["method"], stream: ServerHttp2Stream, call: Call): Promise<Message> {
  // Tensors barely compress, so gzip is accepted but never sent.
  const encoding = call.requestHeaders["grpc-encoding"] ?? "identity";
  if (encoding !== "identity" && encoding !== compressionGzip.name) {
    stream.resume();
    call.replyHeaders["grpc-accept-encoding"] = compressionGzip.name;
    throw new ConnectError(`the server accepts gzip, but not ${encoding}`, Code.Unimplemented);
  }
  const reader = new MessageReader("request");
  await receive(stream, reader, call);
  if (call.refusal) return create(method.input);

  let bytes: Uint8Array<ArrayBuffer> = reader.finish() as Buffer<ArrayBuffer>;
  if (reader.prefix?.isCompressed) {
    if (encoding === "identity") {
      throw new ConnectError(
        "the message is compressed, but the request names no encoding",
        Code.InvalidArgument,
      );
    }
    bytes = await compressionGzip.decompress(bytes, MAX_MESSAGE_BYTES);
  }
  try {
    return fromBinary(method.input, bytes);
  } catch (error) {
    throw new ConnectError(`the message is not protobuf: ${messageOf(error)}`, Code.InvalidArgument);
  }
}

/** Resolves at the request's end, or as soon as its prefix shows that there is no room for it. */
function receive(stream: ServerHttp2Stream, reader: MessageReader, call: Call): Promise<void> {
  return new Promise<void>((resolve, reject) => {
    // The stream goes on flowing without a listener, which discards the rest and lets the caller read the status.
    const settle = (error?: unknown): void => {
      stream.off("data", onChunk);
      if (error) reject(error);
      else resolve();
    };
    const onChunk = (chunk: Buffer): void => {
      try {
        const wasAdmitted = reader.prefix !== undefined;
        reader.add(chunk);
        if (reader.prefix && !wasAdmitted) call.refusal = admit(reader.prefix, call.ticket);
        if (call.refusal) settle();
      } catch (error) {
        settle(error);
      }
    };
    stream.on("data", onChunk);
    // A stream that the caller resets also ends, and is then settled by the call's signal.
    stream.once("end", () => {
      if (!stream.rstCode) settle();
    });
    call.signal.addEventListener("abort", () => settle(call.signal.reason));
  });
}

/** Claims room for a message, or returns why there is none. */
function admit({ length, isCompressed }: MessagePrefix, ticket: Ticket): Refusal | undefined {
  if (length > MAX_MESSAGE_BYTES) {
    return new Refusal(
      "too_large",
      `the message has ${length} bytes; the limit is ${formatBytes(MAX_MESSAGE_BYTES)}`,
    );
  }
  try {
    // A compressed message may grow to any size up to the limit.
    ticket.hold(isCompressed ? MAX_MESSAGE_BYTES : length);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
