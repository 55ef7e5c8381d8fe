import { Contents, type PageVersion } from "../content/contents.js";
import { shuffle } from "./shuffle.js";

/**
 * Knows what every page of a file holds, in constant memory. Writes are numbered from 0, and go through the file's
 * pages in one shuffled order, again and again. A write's number therefore decides its page and its content.
 */
export class WriteSequence {
  /** The number of writes so far, which is also the number of the next. */
  writeCount = 0;
  readonly contents = new Contents();
  readonly #pageAt: (position: number) => number;

  constructor(
    readonly pageCount: number,
    seed: number,
  ) {
    this.#pageAt = shuffle(pageCount, seed);
  }

  versionOf(write: number): PageVersion {
    return {
      page: this.#pageAt(write % this.pageCount),
      generation: Math.floor(write / this.pageCount) + 1,
    };
  }
}

/** Names a version. The store workload uses this as the page's key. */
export function keyOf({ page, generation }: PageVersion): string {
  return `page-${page}-${generation}`;
}
