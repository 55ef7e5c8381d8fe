// A trace does not state its block size, and hashes need not cover a whole prompt. So a size that is too small gives no
// error, and only loses hits. This looks for the signs of a larger one.
import { TraceError } from "../error.js";
import type { TraceRequest } from "../types.js";

/** Fewer rows could fit another size by chance. */
const MIN_ROWS = 20;
/** The usual size is tried times each of these. */
const MULTIPLES = [2, 4, 8, 16, 32, 64];

/** Asks for the block size if the hashes of `requests` cover their prompts with a larger one, but not with `usual`. */
export function checkUsualBlockSize(path: string, requests: TraceRequest[], usual: number): void {
  const hashed = requests.filter(({ hashIds }) => hashIds.length > 0);
  // A last block that is partly filled may have a hash or not.
  const coversAll = (blockTokens: number): boolean =>
    hashed.every(({ hashIds, inputLength }) => Math.abs(hashIds.length - inputLength / blockTokens) < 1);
  if (hashed.length < MIN_ROWS || coversAll(usual)) return;

  const fitting = MULTIPLES.map((multiple) => multiple * usual).find(coversAll);
  if (fitting === undefined) return;
  const doubt = `the hash_ids of ${path} fit blocks of ${fitting} tokens`;
  const choices = `give ${fitting} if so, or ${usual} if they cover only the start of each prompt`;
  throw TraceError.invalidOption("traceBlockSize", `is needed: ${doubt}; ${choices}`);
}
