import { Code, ConnectError } from "@connectrpc/connect";
import { formatBytes } from "@llmkit/core";
import { Refusal } from "./refusal.js";

/** One request's claim on the server, from its first byte to its reply's last. */
export interface Ticket {
  /** Claims a place and sets its size. Throws a `Refusal` when the server is full or draining. */
  hold(bytes: number): void;
  release(): void;
}

/** Bounds the requests in the server, and their bytes, before they are read into memory. */
export class Admission {
  requests = 0;
  #bytes = 0;
  #onEmpty?: () => void;
  readonly #maxRequests: number;
  readonly #maxBytes: number;

  constructor(maxRequests: number, maxBytes: number) {
    this.#maxRequests = maxRequests;
    this.#maxBytes = maxBytes;
  }

  /** Refuses all new requests, and resolves when the last one has left. */
  drain(): Promise<void> {
    return new Promise((empty) => {
      this.#onEmpty = empty;
      if (this.requests === 0) empty();
    });
  }

  admit(): Ticket {
    let held: number | undefined;
    let released = false;
    return {
      hold: (bytes) => {
        if (released) throw new ConnectError("the caller has gone", Code.Canceled);
        if (held === undefined && this.#onEmpty) throw new Refusal("draining", "the server is draining");
        if (held === undefined && this.requests >= this.#maxRequests)
          throw full(`${this.#maxRequests} requests`);
        if (this.#bytes - (held ?? 0) + bytes > this.#maxBytes) throw full(formatBytes(this.#maxBytes));
        if (held === undefined) this.requests++;
        this.#bytes += bytes - (held ?? 0);
        held = bytes;
      },
      release: () => {
        if (held !== undefined && !released) {
          this.#bytes -= held;
          if (--this.requests === 0) this.#onEmpty?.();
        }
        released = true;
      },
    };
  }
}

function full(limit: string): Refusal {
  return new Refusal("busy", `the server is busy: its queue is full (its limit is ${limit})`);
}
