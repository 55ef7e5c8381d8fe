// Reads a request's message from the wire, and decides from its length prefix whether the server has room for it.
import type { Http2ServerRequest } from "node:http2";
import { Code, ConnectError } from "@connectrpc/connect";
import { formatBytes } from "@llmkit/core";
import type { Call } from "./call.js";
import { LENGTH_OFFSET, MAX_MESSAGE_BYTES, PREFIX_BYTES } from "./limits.js";
import { Refusal } from "./refusal.js";

/**
 * Yields one whole message if the server has room. Otherwise it sets `call.refusal` and yields an empty message,
 * so that the method still runs and can refuse in its own protocol's way.
 */
export async function* admittedBody(request: Http2ServerRequest, call: Call): AsyncGenerator<Uint8Array> {
  let receivedBytes = 0;
  // The length is unknown until the whole prefix has arrived, which may take several chunks.
  let expectedBytes = Infinity;
  let head: Buffer | undefined;
  for await (let chunk of request.iterator({ destroyOnReturn: false })) {
    receivedBytes += chunk.length;
    if (expectedBytes === Infinity) {
      head = head ? Buffer.concat([head, chunk]) : (chunk as Buffer);
      if (receivedBytes < PREFIX_BYTES) continue;
      expectedBytes = PREFIX_BYTES + head.readUInt32BE(LENGTH_OFFSET);
      call.refusal = admit(head, call);
      if (call.refusal) {
        yield new Uint8Array(PREFIX_BYTES);
        return;
      }
      chunk = head;
    }
    if (receivedBytes > expectedBytes) {
      throw new ConnectError("the request has bytes after its message", Code.InvalidArgument);
    }
    yield chunk;
  }
  if (receivedBytes < expectedBytes) {
    const message = `the request is truncated: it ends after ${receivedBytes} bytes`;
    throw new ConnectError(message, Code.InvalidArgument);
  }
}

/** Claims room for the message that starts with `prefix`, or returns why there is none. */
function admit(prefix: Buffer, { ticket }: Call): Refusal | undefined {
  const length = prefix.readUInt32BE(LENGTH_OFFSET);
  if (length > MAX_MESSAGE_BYTES) {
    const message = `the message has ${length} bytes; the limit is ${formatBytes(MAX_MESSAGE_BYTES)}`;
    return new Refusal("too_large", message);
  }
  // A compressed message may grow to any size up to the limit.
  const isCompressed = prefix[0] !== 0;
  try {
    ticket.hold(isCompressed ? MAX_MESSAGE_BYTES : length);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
