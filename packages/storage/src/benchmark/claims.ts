// Well above the most lanes there can be, so that two places seldom share a flag.
const FLAGS = 65_536;

/** The places in a file that a request is under way on. Two that share a flag only wait for each other. */
export class Claims {
  readonly #taken = new Uint8Array(FLAGS);
  readonly #waiting = new Map<number, (() => void)[]>();

  has(place: number): boolean {
    return this.#taken[place % FLAGS] === 1;
  }

  /** Gives a promise only if it has to wait. */
  take(place: number): Promise<void> | undefined {
    const flag = place % FLAGS;
    if (this.#taken[flag]) {
      return new Promise((resolve) => this.#waiting.set(flag, [...(this.#waiting.get(flag) ?? []), resolve]));
    }
    this.#taken[flag] = 1;
    return undefined;
  }

  release(place: number): void {
    const flag = place % FLAGS;
    const queue = this.#waiting.get(flag);
    if (queue?.length === 1) this.#waiting.delete(flag);
    if (queue) queue.shift()?.();
    else this.#taken[flag] = 0;
  }
}
