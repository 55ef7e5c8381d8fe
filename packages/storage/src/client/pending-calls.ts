import { StorageError } from "../error.js";

/** Tracks the calls under way on a client or a store, so that `flush` and `close` can wait for them. */
export class PendingCalls {
  readonly #running = new Set<Promise<unknown>>();
  #closing?: Promise<void>;

  constructor(private readonly subject: string) {}

  async run<Value>(call: () => Promise<Value>): Promise<Value> {
    this.checkOpen();
    const running = call();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }

  checkOpen(): void {
    if (this.#closing) throw new StorageError("closed", `${this.subject} is closed`);
  }

  /** Waits for the calls that have begun, not for later ones. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /** Refuses new calls, and runs `release` once, after the last call has ended. */
  close(release: () => Promise<void>): Promise<void> {
    this.#closing ??= this.settled().then(release);
    return this.#closing;
  }
}
