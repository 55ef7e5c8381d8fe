// A gRPC server on node:http2, assembled from connect-node's parts. connect-node's own adapter prints errors, and
// has no hook before a body is read, which is when a full server must refuse a request.
import {
  createSecureServer,
  createServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
} from "node:http2";
import { setTimeout } from "node:timers/promises";
import { Code, type ConnectRouter, createConnectRouter, createContextValues } from "@connectrpc/connect";
import type { UniversalHandler, UniversalServerResponse } from "@connectrpc/connect/protocol";
import {
  compressionGzip,
  universalRequestFromNodeRequest,
  universalResponseToNodeResponse,
} from "@connectrpc/connect-node";
import { KIB } from "@llmkit/core";
import { Health } from "@llmkit/proto";
import type { Ticket } from "./admission.js";
import { withAttachment } from "./attachment.js";
import { type Call, callKey } from "./call.js";
import { MAX_MESSAGE_BYTES, sessionOptions, widenWindow } from "./limits.js";
import { type Listener, listen } from "./listen.js";
import { DESCRIBE_HEADER } from "./metadata.js";
import { admittedBody } from "./request-body.js";
import type { Guard } from "./security.js";

export interface GrpcServerOptions {
  host: string;
  port: number;
  guard?: Guard;
  /** Unary methods, each call of which needs a ticket. */
  routes(router: ConnectRouter): void;
  /** Methods with small messages, which are answered however busy the server is. */
  sideRoutes?(router: ConnectRouter): void;
  admit(): Ticket;
  /** Called when a call of one of `routes` gets no answer. */
  onFailure?(service: string, reason: string, header: IncomingHttpHeaders): void;
}

/** A caller that stops sending or reading is dropped after this, or it would hold its place in the queue for ever. */
const STALL_MS = 60_000;
/** How long a closing server waits for its clients to end their sessions. */
const GOAWAY_MS = 1000;
const SIDE_MESSAGE_BYTES = 64 * KIB;

const UNAUTHENTICATED = {
  "content-type": "application/grpc",
  "grpc-status": Code.Unauthenticated,
  "grpc-message": "this server needs its bearer token",
};

function handlersOf(
  routes: GrpcServerOptions["sideRoutes"],
  readMaxBytes: number,
): Map<string, UniversalHandler> {
  const router = createConnectRouter({
    connect: false,
    grpcWeb: false,
    // Tensors barely compress: gzip is accepted, but never sent.
    acceptCompression: [compressionGzip],
    compressMinBytes: Number.MAX_SAFE_INTEGER,
    readMaxBytes,
  });
  routes?.(router);
  return new Map(router.handlers.map((handler) => [handler.requestPath, handler]));
}

export async function serveGrpc(options: GrpcServerOptions): Promise<Listener> {
  const { guard } = options;
  const main = handlersOf(options.routes, MAX_MESSAGE_BYTES);
  const side = handlersOf(options.sideRoutes, SIDE_MESSAGE_BYTES);

  async function respond(request: Http2ServerRequest, response: Http2ServerResponse): Promise<unknown> {
    const { url, headers } = request;
    if (!/^application\/grpc(\+proto)?$/i.test(headers["content-type"] ?? "")) {
      return response.writeHead(415).end();
    }
    // Older clients call reflection by its v1alpha name. The messages are the same.
    const handler = main.get(url) ?? side.get(url.replace("reflection.v1alpha.", "reflection.v1."));
    if (!handler) return response.writeHead(404).end();
    // Kubernetes' probes cannot send a token.
    const isProbe = handler.service === Health && !headers[DESCRIBE_HEADER];
    if (guard && !isProbe && !guard.allows(headers.authorization)) {
      if (main.has(url)) options.onFailure?.(handler.service.typeName, "unauthenticated", {});
      return request.stream.respond(UNAUTHENTICATED, { endStream: true });
    }
    if (main.has(url)) return answer(handler, request, response, options);
    const universal = universalRequestFromNodeRequest(request, response, undefined, createContextValues());
    return universalResponseToNodeResponse(await handler(universal), response);
  }

  const server = guard?.tls
    ? createSecureServer({ ...sessionOptions, ...guard.tls })
    : createServer(sessionOptions);
  // Writing fails only when the caller has gone.
  server.on("request", (request, response) =>
    respond(request, response).catch(() => request.stream.destroy()),
  );
  const sessions = new Set<ServerHttp2Session>();
  server.on("session", (session) => {
    widenWindow(session);
    sessions.add(session);
    session.on("close", () => sessions.delete(session));
  });

  const listener = await listen(options.host, options.port, (socket) => server.emit("connection", socket));
  return {
    port: listener.port,
    async close() {
      const drained = Promise.all(
        [...sessions].map((session) => new Promise<void>((done) => session.close(done))),
      );
      await Promise.race([drained, setTimeout(GOAWAY_MS, undefined, { ref: false })]);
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
  stream.on("timeout", () => {
    // Silence is normal only between the request's end and the start of the reply.
    const isComputing = request.complete && !response.headersSent;
    if (!isComputing) stream.destroy();
  });
  stream.setTimeout(STALL_MS);

  const values = createContextValues().set(callKey, call);
  const universal = universalRequestFromNodeRequest(request, response, undefined, values);
  const reply = await handler({ ...universal, body: admittedBody(request, call) });
  blameUnreadableRequest(reply);
  const status = Number(reply.trailer?.get("grpc-status"));
  if (status !== 0 || call.refusal) {
    call.ticket.release();
    const otherReason = stream.closed ? "cancelled" : "failed";
    const reason = call.refusal?.reason ?? failureNames[status] ?? otherReason;
    options.onFailure?.(handler.service.typeName, reason, request.headers);
    // Discards the rest of a refused upload, so that the caller gets to read the status.
    request.resume();
  } else if (call.attachment && reply.body) {
    reply.body = withAttachment(reply.body, call.attachment);
  }
  await universalResponseToNodeResponse(reply, response);
}

const failureNames: Record<number, string> = {
  [Code.DeadlineExceeded]: "deadline",
  [Code.InvalidArgument]: "invalid",
  [Code.ResourceExhausted]: "too_large",
};

/** connect reports bytes that are not protobuf as INTERNAL, though the fault is the caller's. */
function blameUnreadableRequest({ trailer }: UniversalServerResponse): void {
  const message = decodeURIComponent(trailer?.get("grpc-message") ?? "");
  if (/^(parse binary|received compressed envelope)/.test(message)) {
    trailer?.set("grpc-status", String(Code.InvalidArgument));
  }
}
