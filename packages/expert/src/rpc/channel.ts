import type { ClientHttp2Stream, Http2Session } from "node:http2";
import type { Transport } from "@connectrpc/connect";
import { createTransport } from "@connectrpc/connect/protocol-grpc";
import { createNodeHttpClient, Http2SessionManager } from "@connectrpc/connect-node";
import { type Attachment, withAttachment } from "./attachment.js";
import { MAX_MESSAGE_BYTES, sessionOptions, widenWindow } from "./limits.js";

/** One HTTP/2 connection, opened on first use and again after it breaks. */
export interface Channel {
  /** A transport for one call, whose request gets `attachment` as its large field. */
  transport(attachment: Attachment): Transport;
  close(): void;
}

class WideSessions extends Http2SessionManager {
  #widened?: Http2Session;

  override async request(...args: Parameters<Http2SessionManager["request"]>): Promise<ClientHttp2Stream> {
    const stream = await super.request(...args);
    if (stream.session && stream.session !== this.#widened) {
      this.#widened = stream.session;
      widenWindow(stream.session);
    }
    return stream;
  }

  /** `abort` alone would say goodbye with an error code, which gRPC servers log. */
  close(): void {
    this.#widened?.destroy();
    this.abort();
  }
}

export function openChannel(address: string): Channel {
  const baseUrl = `http://${address}`;
  const sessions = new WideSessions(baseUrl, undefined, sessionOptions);
  const send = createNodeHttpClient({ httpVersion: "2", sessionProvider: () => sessions });
  return {
    transport: (attachment) =>
      createTransport({
        baseUrl,
        httpClient: (request) =>
          send({ ...request, body: request.body && withAttachment(request.body, attachment) }),
        useBinaryFormat: true,
        interceptors: [],
        acceptCompression: [],
        sendCompression: null,
        compressMinBytes: 0,
        readMaxBytes: MAX_MESSAGE_BYTES,
        writeMaxBytes: MAX_MESSAGE_BYTES,
      }),
    close: () => sessions.close(),
  };
}
