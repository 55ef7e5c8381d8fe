import { LoadError } from "../error.js";
import type { RequestOutcome } from "../sender/messages.js";

/** A server that takes no connection this many times in a row, or for this long, is gone. */
const MAX_FAILED_CONNECTIONS = 1000;
const MAX_UNREACHABLE_MS = 5000;

/** Notices a server that has gone away in the middle of a repeat. */
export class LostServerWatch {
  readonly #url: string;
  readonly #lost = new AbortController();
  /** The requests in a row that got no connection, and when the first of them ended. */
  #failedConnections = 0;
  #unreachableSince = 0;

  constructor(url: string) {
    this.#url = url;
  }

  /** Aborts with a `server-lost` error. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  add({ failure, endedAt }: RequestOutcome): void {
    if (failure?.cause !== "refused" && failure?.cause !== "connect") {
      this.#failedConnections = 0;
      return;
    }
    if (this.#failedConnections === 0) this.#unreachableSince = endedAt;
    this.#failedConnections++;
    const unreachableMs = endedAt - this.#unreachableSince;
    if (this.#failedConnections >= MAX_FAILED_CONNECTIONS || unreachableMs >= MAX_UNREACHABLE_MS) {
      this.#abort(`: ${failure.message}`);
    }
  }

  /** A server that went away near the end leaves too few refusals to stop the repeat, but its figures are as wrong. */
  checkAtEnd(): void {
    if (this.#failedConnections > 0) this.#abort("");
  }

  #abort(detail: string): void {
    this.#lost.abort(new LoadError("server-lost", `the server at ${this.#url} was lost${detail}`));
  }
}
