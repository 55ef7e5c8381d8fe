// A gRPC server on node:http2. It answers the experts' methods itself, and leaves health and reflection to connect.
import {
  createSecureServer,
  createServer,
  Http2ServerRequest,
  Http2ServerResponse,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from "node:http2";
import { setTimeout } from "node:timers/promises";
import { Code, type ConnectRouter, createConnectRouter, createContextValues } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import {
  compressionGzip,
  universalRequestFromNodeRequest,
  universalResponseToNodeResponse,
} from "@connectrpc/connect-node";
import { KIB } from "@llmkit/core";
import { Health } from "@llmkit/proto";
import type { Ticket } from "./admission.js";
import { answerStream } from "./answer-stream.js";
import { pathOf, type Route } from "./call.js";
import { sessionOptions, widenWindow } from "./limits.js";
import { type Listener, listen } from "./listen.js";
import { DESCRIBE_HEADER } from "./metadata.js";
import type { Guard } from "./security.js";

export interface GrpcServerOptions {
  host: string;
  port: number;
  guard?: Guard;
  /** Unary methods, each call of which needs a ticket. */
  routes: readonly Route[];
  /** Methods with small messages, which are answered however busy the server is. */
  sideRoutes?(router: ConnectRouter): void;
  admit(): Ticket;
  /** Called when a call of one of `routes` gets no answer. */
  onFailure?(service: string, reason: string, header: IncomingHttpHeaders): void;
}

/** How long a closing server waits for its clients to end their sessions. */
const GOAWAY_MS = 1000;
const SIDE_MESSAGE_BYTES = 64 * KIB;

const UNAUTHENTICATED = {
  "content-type": "application/grpc",
  "grpc-status": Code.Unauthenticated,
  "grpc-message": "this server needs its bearer token",
};

export async function serveGrpc(options: GrpcServerOptions): Promise<Listener> {
  const { guard, onFailure } = options;
  const routes = new Map(options.routes.map((route) => [pathOf(route.method), route]));
  const sideHandlers = handlersOf(options.sideRoutes);

  async function dispatch(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
    const refuse = (reply: Record<string, string | number>): void =>
      stream.respond(reply, { endStream: true });
    if (!/^application\/grpc(\+proto)?$/i.test(headers["content-type"] ?? ""))
      return refuse({ ":status": 415 });
    if (headers[":method"] !== "POST") return refuse({ ":status": 405 });
    const path = headers[":path"] ?? "";
    const isAllowed = guard?.allows(headers.authorization) ?? true;

    const route = routes.get(path);
    if (route) {
      const service = route.method.parent.typeName;
      if (!isAllowed) {
        onFailure?.(service, "unauthenticated", {});
        return refuse(UNAUTHENTICATED);
      }
      const failure = await answerStream(route, stream, headers, options.admit());
      if (failure) onFailure?.(service, failure, headers);
      return;
    }

    // Older clients call reflection by its v1alpha name. The messages are the same.
    const handler = sideHandlers.get(path.replace("reflection.v1alpha.", "reflection.v1."));
    if (!handler) return refuse({ ":status": 404 });
    // Kubernetes' probes cannot send a token.
    const isProbe = handler.service === Health && !headers[DESCRIBE_HEADER];
    return isAllowed || isProbe ? answerWithConnect(handler, stream, headers) : refuse(UNAUTHENTICATED);
  }

  const server = guard?.tls
    ? createSecureServer({ ...sessionOptions, ...guard.tls })
    : createServer(sessionOptions);
  server.on("stream", (stream: ServerHttp2Stream, headers) => {
    // A stream fails only when its caller has gone, and then it also closes.
    stream.on("error", () => undefined);
    dispatch(stream, headers).catch(() => stream.destroy());
  });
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

function handlersOf(routes: GrpcServerOptions["sideRoutes"]): Map<string, UniversalHandler> {
  const router = createConnectRouter({
    connect: false,
    grpcWeb: false,
    acceptCompression: [compressionGzip],
    compressMinBytes: Number.MAX_SAFE_INTEGER,
    readMaxBytes: SIDE_MESSAGE_BYTES,
  });
  routes?.(router);
  return new Map(router.handlers.map((handler) => [handler.requestPath, handler]));
}

async function answerWithConnect(
  handler: UniversalHandler,
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
): Promise<void> {
  const request = new Http2ServerRequest(stream, headers, {}, []);
  const response = new Http2ServerResponse(stream);
  const universal = universalRequestFromNodeRequest(request, response, undefined, createContextValues());
  await universalResponseToNodeResponse(await handler(universal), response);
}
