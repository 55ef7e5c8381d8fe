// Decides what each test page holds, and names what is wrong with one that holds something else.
// A page's content is the pattern of a 64-bit key. The key's halves are the page's number and its generation, each
// XORed with a random mask, so the key at the start of a wrong page tells which write put it there.
import { randomInt } from "node:crypto";
import { firstDifference, readKey } from "./pattern.js";
import { fill, verify } from "./work.js";

const SECTOR_BYTES = 512;
/** Under another run's mask a generation is a random 32-bit number, so one above this is taken for another run's. */
const MAX_PLAUSIBLE_GENERATION = 2 ** 20;

/** One write of one page. */
export interface PageVersion {
  /** The page's place in the file, from 0. */
  page: number;
  /** Counts the writes to this page, from 1. */
  generation: number;
}

/** Every instance has masks of its own, so that a page left by an earlier run can never pass. */
export class Contents {
  /** Whether `verify` also takes the page out of the CPU's cache, where the CPU can. */
  evictsVerifiedPages = false;
  readonly #pageMask = randomInt(2 ** 32);
  readonly #generationMask = randomInt(2 ** 32);

  /** Gives a promise if another thread does the work. */
  fill(buffer: Uint8Array, { page, generation }: PageVersion): unknown | Promise<unknown> {
    return fill(buffer, xor(page, this.#pageMask), xor(generation, this.#generationMask));
  }

  /** Gives 1 if the buffer holds this version and 0 if not, as a promise if another thread does the work. */
  verify(buffer: Uint8Array, { page, generation }: PageVersion): number | Promise<number> {
    const low = xor(page, this.#pageMask);
    const high = xor(generation, this.#generationMask);
    return verify(buffer, low, high, this.evictsVerifiedPages);
  }

  /** Says how a page that failed `verify` is wrong. */
  diagnose(buffer: Uint8Array, expected: PageVersion): string {
    if (buffer.every((byte) => byte === 0)) return "zeroed: every byte is 0";
    const { low, high } = readKey(buffer);
    const isIntact = firstDifference(buffer, low, high) < 0;
    if (!isIntact) return this.#describeDamage(buffer, expected);

    const page = xor(low, this.#pageMask);
    const generation = xor(high, this.#generationMask);
    if (page === expected.page) {
      return `stale: it holds write ${generation} of this page, not write ${expected.generation}`;
    }
    if (generation >= MAX_PLAUSIBLE_GENERATION) return "stale: it holds a page from an earlier run";
    return `misplaced: it holds page ${page}, not page ${expected.page}`;
  }

  #describeDamage(buffer: Uint8Array, expected: PageVersion): string {
    const low = xor(expected.page, this.#pageMask);
    const high = xor(expected.generation, this.#generationMask);
    const sectors = Math.ceil(buffer.length / SECTOR_BYTES);
    let wrongSectors = 0;
    for (let start = 0; start < buffer.length; start += SECTOR_BYTES) {
      const end = Math.min(buffer.length, start + SECTOR_BYTES);
      if (firstDifference(buffer, low, high, start, end) >= 0) wrongSectors++;
    }
    const damage = wrongSectors < sectors ? "torn" : "garbled";
    const firstByte = firstDifference(buffer, low, high);
    return `${damage}: ${wrongSectors} of its ${sectors} sectors differ, from byte ${firstByte} of the page`;
  }
}

/** Applies a mask, or takes it off again. */
function xor(value: number, mask: number): number {
  return (value ^ mask) >>> 0;
}
