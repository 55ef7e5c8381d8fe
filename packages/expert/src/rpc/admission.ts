import { Code, ConnectError } from "@connectrpc/connect";
import { formatBytes } from "@llmkit/system";

/** One request's claim on the server, from its first byte to its reply's last. */
export interface Ticket {
  /** Claims a place and sets its size. Throws RESOURCE_EXHAUSTED when the server is full. */
  hold(bytes: number): void;
  release(): void;
}

/** Bounds the requests in the server, and their bytes, before they are read into memory. */
export function createAdmission(maxRequests: number, maxBytes: number): () => Ticket {
  let requests = 0;
  let total = 0;
  return () => {
    let held: number | undefined;
    let released = false;
    return {
      hold(bytes) {
        if (released) throw new ConnectError("the caller has gone", Code.Canceled);
        if (held === undefined && requests >= maxRequests) throw full(`${maxRequests} requests`);
        if (total - (held ?? 0) + bytes > maxBytes) throw full(formatBytes(maxBytes));
        if (held === undefined) requests++;
        total += bytes - (held ?? 0);
        held = bytes;
      },
      release() {
        if (held !== undefined && !released) {
          requests--;
          total -= held;
        }
        released = true;
      },
    };
  };
}

function full(limit: string): ConnectError {
  return new ConnectError(`the server's queue is full (its limit is ${limit})`, Code.ResourceExhausted);
}
