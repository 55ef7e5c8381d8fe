/** Well above the most buffers that there can be, so that two pages in use seldom share a flag. */
const FLAG_COUNT = 65_536;

/**
 * Marks the pages that have a request under way, so that a page is never read and written at once. Pages are known
 * by their position in the write sequence. The flags are hashed to keep the memory constant, and two pages that
 * share a flag merely wait for each other.
 */
export class BusyPages {
  readonly #flags = new Uint8Array(FLAG_COUNT);
  readonly #waiters = new Map<number, (() => void)[]>();

  has(position: number): boolean {
    return this.#flags[position % FLAG_COUNT] === 1;
  }

  /** Marks a page as busy. If it is busy already, gives a promise that resolves when it is the caller's turn. */
  acquire(position: number): Promise<void> | undefined {
    const flag = position % FLAG_COUNT;
    if (this.#flags[flag] === 0) {
      this.#flags[flag] = 1;
      return undefined;
    }
    const waiters = this.#waiters.get(flag) ?? [];
    this.#waiters.set(flag, waiters);
    return new Promise((resolve) => waiters.push(resolve));
  }

  /** Hands the page to the first waiter, or else marks it as free. */
  release(position: number): void {
    const flag = position % FLAG_COUNT;
    const waiters = this.#waiters.get(flag);
    if (!waiters) {
      this.#flags[flag] = 0;
      return;
    }
    const wakeFirst = waiters.shift();
    if (waiters.length === 0) this.#waiters.delete(flag);
    wakeFirst?.();
  }
}
