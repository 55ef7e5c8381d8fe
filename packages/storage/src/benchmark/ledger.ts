import { Contents, type Stamp } from "../content/contents.js";
import { shuffle } from "./shuffle.js";

/** What a file holds, in constant memory. Writes are numbered from 0, and a number decides the place and the content. */
export class Ledger {
  /** The number of the next write. */
  written = 0;
  readonly contents = new Contents();
  readonly #place: (index: number) => number;

  constructor(
    readonly pages: number,
    seed: number,
  ) {
    this.#place = shuffle(pages, seed);
  }

  stampOf(write: number): Stamp {
    return { page: this.#place(write % this.pages), generation: Math.floor(write / this.pages) + 1 };
  }
}
