// Fits a least-squares line to points that arrive one by one, with Welford's update of the means and co-moments.

/** Fewer points than this fit some line by chance. */
const MIN_POINTS = 10;

export interface TrendLine {
  slope: number;
  /** The share of the variance of y that the line explains. */
  rSquared: number;
  /** How far the line rises from the first point to the last, if the points are evenly spread over x. */
  rise: number;
}

export class Trend {
  #count = 0;
  #meanX = 0;
  #meanY = 0;
  #sumXX = 0;
  #sumXY = 0;
  #sumYY = 0;

  add(x: number, y: number): void {
    const dx = x - this.#meanX;
    const dy = y - this.#meanY;
    this.#count++;
    this.#meanX += dx / this.#count;
    this.#meanY += dy / this.#count;
    this.#sumXX += dx * (x - this.#meanX);
    this.#sumXY += dx * (y - this.#meanY);
    this.#sumYY += dy * (y - this.#meanY);
  }

  get line(): TrendLine | undefined {
    if (this.#count < MIN_POINTS || this.#sumXX === 0 || this.#sumYY === 0) return undefined;
    const slope = this.#sumXY / this.#sumXX;
    // A uniform distribution's variance is a twelfth of its width squared.
    const width = Math.sqrt((12 * this.#sumXX) / this.#count);
    return {
      slope,
      rSquared: (this.#sumXY * this.#sumXY) / (this.#sumXX * this.#sumYY),
      rise: slope * width,
    };
  }
}
