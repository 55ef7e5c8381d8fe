import { sum } from "@llmkit/core";
import type { Method } from "../methods/method.js";
import type { SweepPoint } from "./grid.js";

/** Tells how long points will take: by the method's own guess, scaled by how the points so far compared with it. */
export class Pace {
  readonly #method: Method;
  #guessedMs = 0;
  #takenMs = 0;

  constructor(method: Method) {
    this.#method = method;
  }

  async time<Outcome>(point: SweepPoint, measure: () => Promise<Outcome>): Promise<Outcome> {
    const startedAt = performance.now();
    const outcome = await measure();
    this.#takenMs += performance.now() - startedAt;
    this.#guessedMs += this.#method.expectedMs(point);
    return outcome;
  }

  leftMs(points: readonly SweepPoint[]): number {
    const scale = this.#guessedMs > 0 ? this.#takenMs / this.#guessedMs : 1;
    return scale * sum(points.map((point) => this.#method.expectedMs(point)));
  }
}
