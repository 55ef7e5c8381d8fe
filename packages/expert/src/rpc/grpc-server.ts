// connect-node's own adapter prints errors and offers no hook before a body is read, so this one joins its parts.
import {
  createSecureServer,
  createServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
} from "node:http2";
import { setTimeout } from "node:timers/promises";
import {
  Code,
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
import { Health } from "@llmkit/proto";
import type { Ticket } from "./admission.js";
import { type Attachment, withAttachment } from "./attachment.js";
import { MAX_MESSAGE_BYTES, sessionOptions, widenWindow } from "./limits.js";
import { type Listener, listen } from "./listen.js";
import { DESCRIBE_HEADER } from "./metadata.js";
import type { Refusal } from "./refusal.js";
import { admittedBody } from "./request-body.js";
import type { Guard } from "./security.js";

/** What a method and the wire share during one call. */
export interface Call {
  ticket: Ticket;
  /** Set by the method: the reply's large field. */
  attachment?: Attachment;
  /** Set by whichever of them refuses the request. */
  refusal?: Refusal;
}

export interface GrpcServerOptions {
  host: string;
  port: number;
  guard?: Guard;
  /** Unary methods, each call of which needs a ticket. */
  routes(router: ConnectRouter): void;
  /** Methods with small messages, which are answered however busy the server is. */
  sideRoutes?(router: ConnectRouter): void;
  admit(): Ticket;
  /** A call of `routes` got no answer. */
  onFailure?(service: string, reason: string, header: IncomingHttpHeaders): void;
}

const callKey = createContextKey<Call | undefined>(undefined);

export function callOf(context: HandlerContext): Call {
  return context.values.get(callKey) as Call;
}

// A caller that stops sending or reading would hold its place in the queue for ever.
const STALL_MS = 60_000;
const GOODBYE_MS = 1000;
const SIDE_MESSAGE_BYTES = 2 ** 16;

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
  const [main, side] = [
    handlersOf(options.routes, MAX_MESSAGE_BYTES),
    handlersOf(options.sideRoutes, SIDE_MESSAGE_BYTES),
  ];

  async function respond(request: Http2ServerRequest, response: Http2ServerResponse): Promise<unknown> {
    const { url, headers } = request;
    if (!/^application\/grpc(\+proto)?$/i.test(headers["content-type"] ?? ""))
      return response.writeHead(415).end();
    // Older clients know reflection by its first name. The messages are the same.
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
    sessions.add(session.on("close", () => sessions.delete(session)));
  });

  const listener = await listen(options.host, options.port, (socket) => server.emit("connection", socket));
  return {
    port: listener.port,
    async close() {
      const drained = Promise.all(
        [...sessions].map((session) => new Promise<void>((done) => session.close(done))),
      );
      await Promise.race([drained, setTimeout(GOODBYE_MS, undefined, { ref: false })]);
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
  const reply = await handler({ ...universal, body: admittedBody(request, call) });
  blameUnreadableRequest(reply);
  const status = Number(reply.trailer?.get("grpc-status"));
  if (status !== 0 || call.refusal) {
    call.ticket.release();
    options.onFailure?.(
      handler.service.typeName,
      call.refusal?.reason ?? failureNames[status] ?? (stream.closed ? "cancelled" : "failed"),
      request.headers,
    );
    // Discards the rest of a refused upload, so that the caller gets to read the status.
    request.resume();
  } else if (call.attachment && reply.body) reply.body = withAttachment(reply.body, call.attachment);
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
