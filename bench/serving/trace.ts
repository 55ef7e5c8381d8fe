import { closeSync, openSync, writeSync } from "node:fs";

const HASHES = 1024;
/** Every hash has 15 digits, so that all rows are about equally long. */
const FIRST_HASH = 1e14;
/** The rows take turns among this many shared prefixes. */
const SHARED_PREFIXES = 16;
const ROWS_PER_MS = 2;

/**
 * Writes a Mooncake trace of at least `bytes`, and gives its rows. Long hashes, each for a block of one token,
 * put the work in the reading of the file: at 512 tokens a block, a GiB stands for billions of tokens.
 */
export function writeTrace(file: string, bytes: number): number {
  const descriptor = openSync(file, "w");
  try {
    let rows = 0;
    for (let written = 0; written < bytes; rows++) {
      // Half of each prompt is shared and half is new, so a table of the hashes seen would keep growing.
      const hashes = Array.from({ length: HASHES }, (_, i) => {
        const sourceRow = i < HASHES / 2 ? rows % SHARED_PREFIXES : rows;
        return FIRST_HASH + sourceRow * HASHES + i;
      });
      const row = {
        timestamp_ms: Math.floor(rows / ROWS_PER_MS),
        input_length: HASHES,
        output_length: 2,
        hash_ids: hashes,
      };
      written += writeSync(descriptor, `${JSON.stringify(row)}\n`);
    }
    return rows;
  } finally {
    closeSync(descriptor);
  }
}
