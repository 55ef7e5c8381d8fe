import { randomInt } from "node:crypto";
import { firstDifference, keyOf } from "./pattern.js";
import { fill, verify } from "./work.js";

const SECTOR = 512;

/** Which page of the file, and which of the writes to it. */
export interface Stamp {
  page: number;
  generation: number;
}

/** What each page must hold. Every instance differs, so that what an earlier run left can never pass. */
export class Contents {
  readonly #masks = [randomInt(2 ** 32), randomInt(2 ** 32)];

  fill(buffer: Uint8Array, stamp: Stamp): unknown | Promise<unknown> {
    return fill(buffer, this.#low(stamp.page), this.#high(stamp.generation));
  }

  verify(buffer: Uint8Array, stamp: Stamp): number | Promise<number> {
    return verify(buffer, this.#low(stamp.page), this.#high(stamp.generation));
  }

  /** Says how a page that failed `verify` is wrong. */
  diagnose(buffer: Uint8Array, stamp: Stamp): string {
    if (buffer.every((byte) => byte === 0)) return "zeroed: every byte is 0";
    const found = keyOf(buffer);
    if (firstDifference(buffer, ...found) < 0) {
      const [page, generation] = [this.#low(found[0]), this.#high(found[1])];
      if (page === stamp.page)
        return `stale: it holds write ${generation} of this page, not write ${stamp.generation}`;
      // Under another instance's masks, the generation is any number at all.
      return generation < 2 ** 20
        ? `misplaced: it holds page ${page}, not page ${stamp.page}`
        : "stale: it holds a page from an earlier run";
    }
    const key = [this.#low(stamp.page), this.#high(stamp.generation)] as const;
    const sectors = Math.ceil(buffer.length / SECTOR);
    let wrong = 0;
    for (let start = 0; start < buffer.length; start += SECTOR) {
      if (firstDifference(buffer, ...key, start, Math.min(buffer.length, start + SECTOR)) >= 0) wrong++;
    }
    const extent = `${wrong} of its ${sectors} sectors differ, from byte ${firstDifference(buffer, ...key)} of the page`;
    return `${wrong < sectors ? "torn" : "garbled"}: ${extent}`;
  }

  // Each is its own inverse.
  #low(page: number): number {
    return (page ^ this.#masks[0]) >>> 0;
  }

  #high(generation: number): number {
    return (generation ^ this.#masks[1]) >>> 0;
  }
}
