const MAX_STEPS = 256;
/** Enough for a merged rate, and it keeps result files small. */
const SIGNIFICANT_DIGITS = 6;

/** Amounts in steps of equal length, of which the first begins `startS` into the repeat. */
export interface Steps {
  startS: number;
  stepS: number;
  amounts: number[];
}

/**
 * Work done over time, in at most 256 steps that double in length as the run goes on. Merging needs it to cut a
 * short run at the moment when the first rank ended, which whole seconds cannot do.
 */
export class Timeline {
  readonly #amounts = new Float64Array(MAX_STEPS);
  #stepMs = 1;
  #usedSteps = 0;

  /**
   * Spreads an amount of work evenly over the time in which it was done. If it were counted at its end, work that
   * just missed a cut would be lost whole.
   */
  add(amount: number, fromMs: number, toMs: number = fromMs): void {
    const to = Math.max(0, toMs);
    const from = Math.min(to, Math.max(0, fromMs));
    while (to >= MAX_STEPS * this.#stepMs) this.#coarsen();
    const stepMs = this.#stepMs;
    const first = Math.floor(from / stepMs);
    const last = Math.floor(to / stepMs);
    this.#usedSteps = Math.max(this.#usedSteps, last + 1);
    if (first === last) {
      this.#amounts[first] += amount;
      return;
    }
    for (let step = first; step <= last; step++) {
      const overlapMs = Math.min(to, (step + 1) * stepMs) - Math.max(from, step * stepMs);
      this.#amounts[step] += (amount * overlapMs) / (to - from);
    }
  }

  /** Gives the amounts divided by `unit`, for a timeline that began `startS` into its repeat. */
  toSteps(unit = 1, startS = 0): Steps {
    const amounts = Array.from(this.#amounts.subarray(0, this.#usedSteps), (amount) =>
      Number((amount / unit).toPrecision(SIGNIFICANT_DIGITS)),
    );
    return { startS, stepS: this.#stepMs / 1000, amounts };
  }

  /** Doubles the length of a step, by adding neighbouring steps in pairs. */
  #coarsen(): void {
    const amounts = this.#amounts;
    for (let step = 0; step < MAX_STEPS / 2; step++) {
      amounts[step] = amounts[2 * step] + amounts[2 * step + 1];
    }
    amounts.fill(0, MAX_STEPS / 2);
    this.#stepMs *= 2;
    this.#usedSteps = Math.ceil(this.#usedSteps / 2);
  }
}
