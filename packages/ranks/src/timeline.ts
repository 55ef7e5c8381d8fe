const MAX_STEPS = 256;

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
  #steps = 0;

  /** Spread over the time in which it was done: counted at its end, work that just missed a cut would be lost whole. */
  add(amount: number, fromMs: number, toMs: number = fromMs): void {
    const to = Math.max(0, toMs);
    const from = Math.min(to, Math.max(0, fromMs));
    while (to >= MAX_STEPS * this.#stepMs) this.#coarsen();
    const stepMs = this.#stepMs;
    const [first, last] = [Math.floor(from / stepMs), Math.floor(to / stepMs)];
    this.#steps = Math.max(this.#steps, last + 1);
    if (first === last) this.#amounts[first] += amount;
    else {
      for (let step = first; step <= last; step++) {
        const ms = Math.min(to, (step + 1) * stepMs) - Math.max(from, step * stepMs);
        this.#amounts[step] += (amount * ms) / (to - from);
      }
    }
  }

  /** In units of `unit`, for a timeline that began `startS` into its repeat. */
  toSteps(unit = 1, startS = 0): Steps {
    const amounts = Array.from(this.#amounts.subarray(0, this.#steps), (amount) =>
      Number((amount / unit).toPrecision(6)),
    );
    return { startS, stepS: this.#stepMs / 1000, amounts };
  }

  #coarsen(): void {
    const amounts = this.#amounts;
    for (let step = 0; step < MAX_STEPS / 2; step++)
      amounts[step] = amounts[2 * step] + amounts[2 * step + 1];
    amounts.fill(0, MAX_STEPS / 2);
    this.#stepMs *= 2;
    this.#steps = Math.ceil(this.#steps / 2);
  }
}
