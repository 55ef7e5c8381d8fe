import type { Http2Session, SessionOptions } from "node:http2";

export const MAX_MESSAGE_BYTES = 100 * 2 ** 20;

/** Leaves room in a message for the archive around a tensor. */
export const MAX_TENSOR_BYTES = MAX_MESSAGE_BYTES - 2048;

/** A gRPC message starts with a compression flag and a four-byte length. */
export const PREFIX_BYTES = 5;

// With HTTP/2's default 64 KiB window, a sender would stop and wait eight times for each 512 KiB tensor.
export const sessionOptions: SessionOptions = {
  settings: { initialWindowSize: 2 ** 24, maxFrameSize: 2 ** 22 },
  // In megabytes. Node's default of 10 refuses new streams while one large message is being written.
  maxSessionMemory: 2 ** 16,
};

export function widenWindow(session: Http2Session): void {
  session.setLocalWindowSize(2 ** 26);
}
