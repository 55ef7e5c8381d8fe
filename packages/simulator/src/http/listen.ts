import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { codeOf, messageOf } from "@llmkit/core";
import { SimulatorError } from "../error.js";
import type { SimulatorSettings } from "../settings.js";

export interface Listener {
  url: string;
  port: number;
  /** Also ends the open connections. */
  close(): Promise<void>;
}

/** As long as the kernel allows, because a connection that overflows the accept queue waits a second to retry. */
const BACKLOG = 65_535;

async function serverFor({ tls }: SimulatorSettings, handle: RequestListener): Promise<Server> {
  // Idle connections stay open, since closing one races with the client's next request.
  const options = { noDelay: true, keepAliveTimeout: 0 };
  if (!tls) return createServer(options, handle);
  const https = await import("node:https");
  try {
    return https.createServer({ ...options, key: Buffer.from(tls.key), cert: Buffer.from(tls.cert) }, handle);
  } catch (error) {
    throw SimulatorError.invalidOption("tls", `must be a PEM key and its certificate: ${messageOf(error)}`);
  }
}

function listenFailed({ host, port }: SimulatorSettings, cause: unknown): SimulatorError {
  if (codeOf(cause) === "EADDRINUSE") {
    const message = `port ${port} on ${host}: address already in use; stop what listens there or pick another port`;
    return new SimulatorError("port-in-use", message, { cause, option: "port" });
  }
  const option = codeOf(cause) === "EACCES" ? "port" : "host";
  const message = `cannot listen on port ${port} of ${host}: ${messageOf(cause)}`;
  return new SimulatorError("cannot-listen", message, { cause, option });
}

export async function listen(settings: SimulatorSettings, handle: RequestListener): Promise<Listener> {
  const { host, tls } = settings;
  const server = await serverFor(settings, handle);
  // The server's own list leaves out connections that are still in their TLS handshake.
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
  });
  try {
    await once(server.listen({ host, port: settings.port, backlog: BACKLOG }), "listening");
  } catch (cause) {
    throw listenFailed(settings, cause);
  }
  // A failed accept, as when descriptors run out, loses one connection and must not end the server.
  server.on("error", () => undefined);

  const { port } = server.address() as AddressInfo;
  const scheme = tls ? "https" : "http";
  const urlHost = isIPv6(host) ? `[${host}]` : host;
  return {
    url: `${scheme}://${urlHost}:${port}`,
    port,
    close: () =>
      new Promise((done) => {
        server.close(() => done());
        for (const socket of sockets) socket.destroy();
      }),
  };
}
