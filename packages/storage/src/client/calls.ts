import { StorageError } from "../error.js";

/** The calls under way on something that can be closed. */
export class Calls {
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

  /** Refuses new calls, and runs `release` once, after the last. */
  close(release: () => Promise<void>): Promise<void> {
    this.#closing ??= this.settled().then(release);
    return this.#closing;
  }
}

/** Lists that do not pair up are a mistake in the program, not a fault of one page. */
export function checkPaired(name: string, list: readonly unknown[], buffers: readonly Uint8Array[]): void {
  const problem =
    !Array.isArray(list) || !Array.isArray(buffers)
      ? `${name} and buffers must be arrays`
      : list.length !== buffers.length
        ? `got ${list.length} ${name} and ${buffers.length} buffers`
        : Array.from(buffers).some((buffer) => !(buffer instanceof Uint8Array)) &&
          "each buffer must be a Uint8Array";
  if (problem) throw new StorageError("invalid-option", problem);
}
