import type { Http2Session, SessionOptions } from "node:http2";
import { KIB, MIB } from "@llmkit/core";

export const MAX_MESSAGE_BYTES = 100 * MIB;

/** Leaves room in a message for the archive around a tensor. */
export const MAX_TENSOR_BYTES = MAX_MESSAGE_BYTES - 2 * KIB;

/** How many characters of a server's error message the client repeats. */
export const MAX_QUOTED_ERROR_LENGTH = 500;

// With HTTP/2's default 64 KiB window, a sender would stop and wait eight times for each 512 KiB tensor.
const STREAM_WINDOW_BYTES = 16 * MIB;
const CONNECTION_WINDOW_BYTES = 64 * MIB;

export const sessionOptions: SessionOptions = {
  settings: { initialWindowSize: STREAM_WINDOW_BYTES, maxFrameSize: 4 * MIB },
  // The unit is megabytes. Node's default of 10 refuses new streams while one large message is being written.
  maxSessionMemory: 2 ** 16,
};

export function widenWindow(session: Http2Session): void {
  session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
}
