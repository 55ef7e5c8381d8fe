// What bench-storage adds to its result.
import type { ResultDocument } from "../document.js";

export interface StorageResult extends ResultDocument {
  /** One entry for each workload, page size and direction that ran at several queue depths. */
  saturation?: Saturation[];
}

export type StorageWorkload = "rounds" | "sustained" | "mixed" | "store" | "trace";

/** The queue depth from which the storage gets no faster. */
export interface Saturation {
  workload: StorageWorkload;
  pageBytes: number;
  direction: "read" | "write";
  /** The smallest `entries` x `numjobs` that came within 10% of the best rate. */
  depth: number;
  gibPerS: number;
  /** False when only the largest depth came that close, or when the client or the page cache set the rate. */
  saturated: boolean;
}
