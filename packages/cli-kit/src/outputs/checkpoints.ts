// Decides when a growing document is saved again. Saving all of it after every case costs the square of their
// number, so a save is due only when it is cheap beside the work since the last one, or the document has grown.

/** Saves that are due by time take at most a twentieth of a run. */
const WORK_PER_SAVE = 20;

/** Saves that are due by growth add up to five times the last one. */
const GROWTH_PER_SAVE = 1.25;

export class Checkpoints {
  readonly #now: () => number;
  #dueAtMs = 0;
  #dueAtSize = 0;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  async saveIfDue(size: number, save: () => Promise<void>): Promise<void> {
    const startMs = this.#now();
    if (startMs < this.#dueAtMs && size < this.#dueAtSize) return;
    await save();
    const endMs = this.#now();
    this.#dueAtMs = endMs + WORK_PER_SAVE * (endMs - startMs);
    this.#dueAtSize = GROWTH_PER_SAVE * size;
  }
}
