import type { ClientHttp2Stream, Http2Session } from "node:http2";
import { connect, isIP, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectSecurely } from "node:tls";
import type { Transport } from "@connectrpc/connect";
import { createTransport } from "@connectrpc/connect/protocol-grpc";
import { createNodeHttpClient, Http2SessionManager } from "@connectrpc/connect-node";
import { type Attachment, withAttachment } from "./attachment.js";
import { MAX_MESSAGE_BYTES, sessionOptions, widenWindow } from "./limits.js";

/** One HTTP/2 connection, opened on first use and again after it breaks. */
export interface Channel {
  /** A transport for one call, whose request gets `attachment` as its large field. */
  transport(attachment?: Attachment): Transport;
  close(): void;
}

/** Gives each new session a large flow-control window. */
class WideSessions extends Http2SessionManager {
  #current?: Http2Session;

  override async request(...args: Parameters<Http2SessionManager["request"]>): Promise<ClientHttp2Stream> {
    const stream = await super.request(...args);
    if (stream.session && stream.session !== this.#current) {
      // connect stops listening to a session that it gives up on, and a later error would end the process.
      this.#current = stream.session.on("error", () => undefined);
      widenWindow(stream.session);
    }
    return stream;
  }

  /** `abort` alone would send a GOAWAY with an error code, which gRPC servers log. */
  close(): void {
    this.#current?.destroy();
    this.abort();
  }
}

export function openChannel(address: string, tls?: ConnectionOptions): Channel {
  const baseUrl = `${tls ? "https" : "http"}://${address}`;
  const sockets = new Set<Socket>();
  const createConnection = (url: URL): Socket => {
    const host = url.hostname.replace(/^\[|\]$/g, "");
    // A URL leaves out the port that is its scheme's default.
    const defaultPort = tls ? 443 : 80;
    const port = Number(url.port || defaultPort);
    const servername = isIP(host) ? undefined : host;
    const socket = tls ? connectSecurely({ host, port, ...tls, servername }) : connect({ host, port });
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
    return socket;
  };
  const sessions = new WideSessions(baseUrl, undefined, { ...sessionOptions, createConnection });
  const send = createNodeHttpClient({ httpVersion: "2", sessionProvider: () => sessions });
  return {
    transport: (attachment) =>
      createTransport({
        baseUrl,
        httpClient: (request) =>
          send({
            ...request,
            body: request.body && attachment ? withAttachment(request.body, attachment) : request.body,
          }),
        useBinaryFormat: true,
        interceptors: [],
        acceptCompression: [],
        sendCompression: null,
        compressMinBytes: 0,
        readMaxBytes: MAX_MESSAGE_BYTES,
        writeMaxBytes: MAX_MESSAGE_BYTES,
      }),
    close() {
      sessions.close();
      // A session waits to send what it has queued, which a frozen server never takes.
      setImmediate(() => {
        for (const socket of sockets) socket.destroy();
      });
    },
  };
}
