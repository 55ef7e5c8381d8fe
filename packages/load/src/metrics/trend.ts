/** A least-squares line through points that arrive one by one. */
export class Trend {
  #count = 0;
  #mean = { x: 0, y: 0 };
  #products = { xx: 0, xy: 0, yy: 0 };

  add(x: number, y: number): void {
    const [mean, products] = [this.#mean, this.#products];
    const [dx, dy] = [x - mean.x, y - mean.y];
    this.#count++;
    mean.x += dx / this.#count;
    mean.y += dy / this.#count;
    products.xx += dx * (x - mean.x);
    products.xy += dx * (y - mean.y);
    products.yy += dy * (y - mean.y);
  }

  /** `fit` is the share of y's variance that the line explains, and `rise` its gain over evenly spread points. */
  get line(): { slope: number; fit: number; rise: number } | undefined {
    const { xx, xy, yy } = this.#products;
    if (this.#count < 10 || xx === 0 || yy === 0) return undefined;
    const slope = xy / xx;
    return { slope, fit: (xy * xy) / (xx * yy), rise: slope * Math.sqrt((12 * xx) / this.#count) };
  }
}
