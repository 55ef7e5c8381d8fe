// One HTTP/2 connection to a gRPC server, opened on first use and again after it breaks.
import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  connect,
  type OutgoingHttpHeaders,
} from "node:http2";
import { connect as connectPlainly, isIP, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectSecurely } from "node:tls";
import { sessionOptions, widenWindow } from "./limits.js";
import { formatAddress } from "./listen.js";

export interface Channel {
  openStream(headers: OutgoingHttpHeaders): ClientHttp2Stream;
  /** Also ends the open streams. */
  close(): void;
}

export function openChannel(host: string, port: number, tls?: ConnectionOptions): Channel {
  const sessions = new Map<ClientHttp2Session, Socket>();
  let current: ClientHttp2Session | undefined;

  function openSession(): ClientHttp2Session {
    const servername = isIP(host) ? undefined : host;
    const socket = tls ? connectSecurely({ host, port, ...tls, servername }) : connectPlainly({ host, port });
    const authority = `${tls ? "https" : "http"}://${formatAddress(host, port)}`;
    const session = connect(authority, { ...sessionOptions, createConnection: () => socket });
    sessions.set(session, socket);
    socket.on("close", () => sessions.delete(session));
    session.on("connect", () => {
      if (!session.destroyed) widenWindow(session);
    });
    // A session passes its error on to its streams.
    session.on("error", () => undefined);
    // An idle client must not keep the process alive. During a call, the timer of its deadline does.
    socket.unref();
    return session;
  }

  return {
    openStream(headers) {
      // A session that got a GOAWAY counts as closed, and still finishes its streams.
      if (!current || current.closed || current.destroyed) current = openSession();
      return current.request(headers);
    },
    close() {
      for (const [session, socket] of sessions) {
        session.destroy();
        // A session waits to send what it has queued, which a frozen server never takes.
        setImmediate(() => socket.destroy());
      }
    },
  };
}
