// connect-node's own adapter prints errors and offers no hook before a body is read, so this one joins its parts.
import {
  createServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
  type ServerHttp2Session,
} from "node:http2";
import { setTimeout } from "node:timers/promises";
import {
  Code,
  ConnectError,
  type ConnectRouter,
  createConnectRouter,
  createContextKey,
  createContextValues,
  type HandlerContext,
} from "@connectrpc/connect";
import type { UniversalHandler, UniversalServerResponse } from "@connectrpc/connect/protocol";
import {
  compressionGzip,
  universalRequestFromNodeRequest,
  universalResponseToNodeResponse,
} from "@connectrpc/connect-node";
import { formatBytes } from "@llmkit/system";
import type { Ticket } from "./admission.js";
import { type Attachment, withAttachment } from "./attachment.js";
import { MAX_MESSAGE_BYTES, PREFIX_BYTES, sessionOptions, widenWindow } from "./limits.js";
import { type Listener, listen } from "./listen.js";

/** What a method and the wire share during one call. */
export interface Call {
  ticket: Ticket;
  /** Set by the method: the reply's large field. */
  attachment?: Attachment;
}

export interface GrpcServerOptions {
  host: string;
  port: number;
  routes(router: ConnectRouter): void;
  admit(): Ticket;
  /** A call ended with a status other than OK. */
  onFailure?(requestHeader: Headers): void;
}

const callKey = createContextKey<Call | undefined>(undefined);

export function callOf(context: HandlerContext): Call {
  return context.values.get(callKey) as Call;
}

// A caller that stops sending or reading would hold its place in the queue for ever.
const STALL_MS = 60_000;
const DRAIN_MS = 1000;

export async function serveGrpc(options: GrpcServerOptions): Promise<Listener> {
  const router = createConnectRouter({
    connect: false,
    grpcWeb: false,
    // Tensors barely compress: gzip is accepted, but never sent.
    acceptCompression: [compressionGzip],
    compressMinBytes: Number.MAX_SAFE_INTEGER,
    readMaxBytes: MAX_MESSAGE_BYTES,
  });
  options.routes(router);
  const handlers = new Map(router.handlers.map((handler) => [handler.requestPath, handler]));

  const server = createServer(sessionOptions, (request, response) => {
    const handler = handlers.get(request.url);
    const isProtobuf = /^application\/grpc(\+proto)?$/i.test(request.headers["content-type"] ?? "");
    if (!isProtobuf) response.writeHead(415).end();
    else if (!handler) response.writeHead(404).end();
    // Writing fails only when the caller has gone.
    else answer(handler, request, response, options).catch(() => request.stream.destroy());
  });
  const sessions = new Set<ServerHttp2Session>();
  server.on("session", (session) => {
    widenWindow(session);
    sessions.add(session.on("close", () => sessions.delete(session)));
  });

  const listener = await listen(options.host, options.port, (socket) => server.emit("connection", socket));
  return {
    port: listener.port,
    async close() {
      const drained = Promise.all(
        [...sessions].map((session) => new Promise<void>((done) => session.close(done))),
      );
      await Promise.race([drained, setTimeout(DRAIN_MS, undefined, { ref: false })]);
      for (const session of sessions) session.destroy();
      await listener.close();
    },
  };
}

async function answer(
  handler: UniversalHandler,
  request: Http2ServerRequest,
  response: Http2ServerResponse,
  options: GrpcServerOptions,
): Promise<void> {
  const call: Call = { ticket: options.admit() };
  const { stream } = request;
  stream.once("close", call.ticket.release);
  // Silence is normal only between the request's end and the reply.
  stream.on("timeout", () => (!request.complete || response.headersSent) && stream.destroy());
  stream.setTimeout(STALL_MS);

  const values = createContextValues().set(callKey, call);
  const universal = universalRequestFromNodeRequest(request, response, undefined, values);
  const reply = await handler({ ...universal, body: admittedBody(request, call.ticket) });
  if (reply.trailer?.get("grpc-status") !== "0") {
    blameUnreadableRequest(reply);
    call.ticket.release();
    options.onFailure?.(universal.header);
    // Discards the rest of a refused upload, so that the caller gets to read the status.
    request.resume();
  } else if (call.attachment && reply.body) reply.body = withAttachment(reply.body, call.attachment);
  await universalResponseToNodeResponse(reply, response);
}

async function* admittedBody(request: Http2ServerRequest, ticket: Ticket): AsyncGenerator<Uint8Array> {
  let prefix = Buffer.alloc(0);
  let received = 0;
  let expected = Infinity;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    received += chunk.length;
    if (expected === Infinity) {
      prefix = Buffer.concat([prefix, chunk], Math.min(received, PREFIX_BYTES));
      if (prefix.length === PREFIX_BYTES) expected = PREFIX_BYTES + admit(prefix, ticket);
    }
    if (received > expected)
      throw new ConnectError("the request has bytes after its message", Code.InvalidArgument);
    yield chunk;
  }
  if (received < expected) {
    throw new ConnectError(`the request is truncated: it ends after ${received} bytes`, Code.InvalidArgument);
  }
}

function admit(prefix: Buffer, ticket: Ticket): number {
  const length = prefix.readUInt32BE(1);
  if (length > MAX_MESSAGE_BYTES) {
    const limit = formatBytes(MAX_MESSAGE_BYTES);
    throw new ConnectError(`the message has ${length} bytes; the limit is ${limit}`, Code.ResourceExhausted);
  }
  const compressed = prefix[0] !== 0;
  ticket.hold(compressed ? MAX_MESSAGE_BYTES : length);
  return length;
}

/** connect reports bytes that are not protobuf as INTERNAL, though the fault is the caller's. */
function blameUnreadableRequest({ trailer }: UniversalServerResponse): void {
  const message = decodeURIComponent(trailer?.get("grpc-message") ?? "");
  if (/^(parse binary|received compressed envelope)/.test(message)) {
    trailer?.set("grpc-status", String(Code.InvalidArgument));
  }
}
