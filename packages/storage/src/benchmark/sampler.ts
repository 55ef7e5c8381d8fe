/**
 * Picks an exact percentage of events, evenly spread and with no random numbers. Each event adds the percentage to
 * a running total, and an event is picked whenever the total reaches 100.
 */
export class PercentSampler {
  // The total starts just short of 100, so that the first event is picked at any percentage above 0.
  #total = 99;

  constructor(private readonly percent: number) {}

  picksNext(): boolean {
    this.#total += this.percent;
    if (this.#total < 100) return false;
    this.#total -= 100;
    return true;
  }
}
