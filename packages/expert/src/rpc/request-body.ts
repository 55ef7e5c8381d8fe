import type { Http2ServerRequest } from "node:http2";
import { Code, ConnectError } from "@connectrpc/connect";
import { formatBytes } from "@llmkit/core";
import type { Call } from "./grpc-server.js";
import { MAX_MESSAGE_BYTES, PREFIX_BYTES } from "./limits.js";
import { Refusal } from "./refusal.js";

/** One whole message, if the server has room. Otherwise an empty one, so that the method can refuse in its own way. */
export async function* admittedBody(request: Http2ServerRequest, call: Call): AsyncGenerator<Uint8Array> {
  let received = 0;
  let expected = Infinity;
  let start: Buffer | undefined;
  for await (let chunk of request.iterator({ destroyOnReturn: false })) {
    received += chunk.length;
    if (expected === Infinity) {
      chunk = start = start ? Buffer.concat([start, chunk]) : (chunk as Buffer);
      if (received < PREFIX_BYTES) continue;
      expected = PREFIX_BYTES + start.readUInt32BE(1);
      call.refusal = refusalOf(start, call);
      if (call.refusal) return yield new Uint8Array(PREFIX_BYTES);
    }
    if (received > expected)
      throw new ConnectError("the request has bytes after its message", Code.InvalidArgument);
    yield chunk;
  }
  if (received < expected)
    throw new ConnectError(`the request is truncated: it ends after ${received} bytes`, Code.InvalidArgument);
}

function refusalOf(prefix: Buffer, { ticket }: Call): Refusal | undefined {
  const length = prefix.readUInt32BE(1);
  if (length > MAX_MESSAGE_BYTES)
    return new Refusal(
      "too_large",
      `the message has ${length} bytes; the limit is ${formatBytes(MAX_MESSAGE_BYTES)}`,
    );
  try {
    const compressed = prefix[0] !== 0;
    return void ticket.hold(compressed ? MAX_MESSAGE_BYTES : length);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
