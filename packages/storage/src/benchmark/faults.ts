import type { Contents } from "../content/contents.js";
import type { StorageError } from "../error.js";
import type { PageBuffer } from "./page-buffer.js";
import { keyOf } from "./write-sequence.js";

/** This many descriptions are enough to show a pattern. */
const MAX_DESCRIBED_CORRUPTIONS = 5;
/** Bounds the memory. Past this many, a corrupt page that is read again is counted again. */
const MAX_REMEMBERED_CORRUPTIONS = 100_000;

/** What went wrong with a trial's pages, in timed and untimed phases alike. */
export class Faults {
  /** Pages whose I/O failed. */
  failedPages = 0;
  /** Pages that came back with the wrong content. Each version of a page counts once. */
  corruptPages = 0;
  /** Describes the first few corrupt pages. */
  readonly corruptions: string[] = [];
  /** The first failure, which ends the trial. A corrupt page does not end it. */
  error?: StorageError;
  readonly #corruptKeys = new Set<string>();

  addFailure(error: StorageError): void {
    this.failedPages++;
    this.error ??= error;
  }

  isKnownCorrupt(buffer: PageBuffer): boolean {
    return this.#corruptKeys.has(keyOf(buffer));
  }

  /** `buffer` must still hold what was read, and `contents` says what it should hold. */
  addCorruption(buffer: PageBuffer, contents: Contents, place = `at offset ${buffer.transfer.offset}`): void {
    if (this.isKnownCorrupt(buffer)) return;
    if (this.#corruptKeys.size < MAX_REMEMBERED_CORRUPTIONS) this.#corruptKeys.add(keyOf(buffer));
    this.corruptPages++;
    if (this.corruptions.length < MAX_DESCRIBED_CORRUPTIONS) {
      const diagnosis = contents.diagnose(buffer.data, buffer);
      this.corruptions.push(`the page ${place} is ${diagnosis}`);
    }
  }
}
