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
  /** Set once the server drains. */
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
    // The size is undefined until the request has a place.
    let heldBytes: number | undefined;
    let isReleased = false;
    return {
      hold: (bytes) => {
        if (isReleased) throw new ConnectError("the caller has gone", Code.Canceled);
        const isNew = heldBytes === undefined;
        if (isNew && this.#onEmpty) throw new Refusal("draining", "the server is draining");
        if (isNew && this.requests >= this.#maxRequests) throw queueFull(`${this.#maxRequests} requests`);
        const addedBytes = bytes - (heldBytes ?? 0);
        if (this.#bytes + addedBytes > this.#maxBytes) throw queueFull(formatBytes(this.#maxBytes));
        if (isNew) this.requests++;
        this.#bytes += addedBytes;
        heldBytes = bytes;
      },
      release: () => {
        if (isReleased) return;
        isReleased = true;
        if (heldBytes === undefined) return;
        this.#bytes -= heldBytes;
        this.requests--;
        if (this.requests === 0) this.#onEmpty?.();
      },
    };
  }
}

function queueFull(limit: string): Refusal {
  return new Refusal("busy", `the server is busy: its queue is full (its limit is ${limit})`);
}
