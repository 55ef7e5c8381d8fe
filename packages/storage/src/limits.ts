// The ranges that the benchmark's option table shares with the page client and the keyed store.
import { GIB, integer, size, TIB, type ValueType } from "@llmkit/core";

/** The most requests in flight. The `threads` engine takes a thread for each. */
export const MAX_DEPTH = 4096;
/** The most combinations that one run's lists may make. */
export const MAX_CASES = 1000;
/** A test page needs room for its 8-byte key and some content. */
export const MIN_PAGE_BYTES = 16;
export const MAX_PAGE_BYTES = GIB;

export const pageSize: ValueType<number> = size({ min: MIN_PAGE_BYTES, max: MAX_PAGE_BYTES });
export const fileSize: ValueType<number> = size({ min: 1, max: 1024 * TIB });
export const entryCount: ValueType<number> = integer({ min: 1, max: MAX_DEPTH });
export const jobCount: ValueType<number> = integer({ min: 1, max: 256 });
