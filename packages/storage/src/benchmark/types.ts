// The benchmark's public types. Its options are declared in ../option-table.ts.
import type { OptionsOf } from "@llmkit/core";
import type { StorageResult, StorageWorkload } from "@llmkit/results";
import type { storageOptions } from "../option-table.js";

/** Where an option takes a list, every combination of the lists is a case. */
export interface StorageBenchmarkOptions extends OptionsOf<typeof storageOptions> {
  signal?: AbortSignal;
  onProgress?(progress: StorageProgress): void;
  /** Gets the document so far, after each case. */
  onCase?(document: StorageResult): void | Promise<void>;
}

export interface StorageProgress {
  case: string;
  phase: "test" | "fill" | "warm-up" | "write" | "read" | "mixed" | "replay" | "flush";
  /** In a replay, its speed-up. */
  speedUp?: number;
  /** How much of the phase is done, from 0 to 1. Each phase starts with an event of 0. */
  share: number;
}

export interface StoragePlan {
  path: string;
  fileSystem?: string;
  /** Absent for a block device. */
  freeBytes?: number;
  cases: PlannedStorageCase[];
}

export interface PlannedStorageCase {
  name: string;
  workload: StorageWorkload;
  pageBytes: number;
  entries: number;
  numjobs: number;
  /** The size of the file, which may be sparse. */
  sizeBytes: number;
  /** The most disk space that the case takes. */
  diskBytes: number;
  /** The most memory that the case takes. */
  memoryBytes: number;
  /** What each repeat writes, where the number of rounds is fixed. */
  writtenBytes?: number;
  /** The longest that each repeat measures, where a time limit ends it. */
  seconds?: number;
  /** With a model: the tokens in a page. */
  tokensPerPage?: number;
  /** With a model: a page's bytes before any padding for direct I/O. */
  kvBytes?: number;
}
