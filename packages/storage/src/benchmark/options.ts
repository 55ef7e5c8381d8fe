import type { Ranks } from "@llmkit/ranks";
import type { ResultDocument } from "@llmkit/results";
import type { IoOptions } from "../client/types.js";

export const workloads = ["rounds", "sustained", "mixed", "store"] as const;
export type Workload = (typeof workloads)[number];

/** Where an option takes a list, every combination is a case. */
export interface StorageBenchmarkOptions extends Omit<IoOptions, "entries" | "numjobs"> {
  /** A folder for scratch files, a new file, or with `overwrite` an existing file or device. Default: the working folder. */
  path?: string;
  overwrite?: boolean;
  /** `original` is 1 TiB, 16 MiB pages, 8 entries, 16 jobs and 50 + 100 rounds. Other options override it. */
  preset?: "original";
  /** Default `rounds`. */
  workload?: Workload | readonly Workload[];
  /** The file's size. Default 4 GiB, or what the free space allows. */
  sizeBytes?: number;
  /** Default 16 MiB. */
  pageBytes?: number | readonly number[];
  /** Default 8. */
  entries?: number | readonly number[];
  /** Default 1 if `entries` is given, else 4. */
  numjobs?: number | readonly number[];
  /** Untimed rounds in each direction. Default: 50, or as many as take 2 s. */
  warmup?: number;
  /** Timed rounds. Default: 100, but for 2 to 10 s. */
  iterations?: number;
  /** For each direction of the workloads without rounds. Default 5,000. */
  durationMs?: number;
  /** The share of reads in `mixed`. Default 70. */
  readPercent?: number;
  /** The share of timed reads that are compared with what was written. Default 100. */
  verifyPercent?: number;
  /** For `store`. Default true. */
  checksums?: boolean;
  /** A config.json, its folder, or a name on the hub. It decides the page size. */
  model?: string;
  /** Default 64. */
  tokensPerPage?: number | readonly number[];
  /** Default: the model's own. */
  kvDtype?: "fp32" | "bf16" | "fp16" | "fp8";
  /** Pages are one rank's. Default 1. */
  tensorParallel?: number;
  /** The prompt whose loading time is given. Default 8,192. */
  promptTokens?: number;
  /** Fixes the order of the pages. Default 1. */
  seed?: number;
  /** Default 1. */
  repeat?: number;
  /** Makes this process one of several, which split `numjobs` and `sizeBytes`, each with a file of its own. */
  ranks?: Ranks;
  signal?: AbortSignal;
  onProgress?(progress: StorageProgress): void;
  /** Gets the document so far, after each case. */
  onCase?(document: StorageResult): void | Promise<void>;
}

export interface StorageProgress {
  case: string;
  phase: "test" | "fill" | "warm-up" | "write" | "read" | "mixed" | "flush";
  /** From 0, with which each phase starts, to 1. */
  share: number;
}

export interface StorageResult extends ResultDocument {
  /** For each workload, page size and direction that ran at several depths. */
  saturation?: Saturation[];
}

export interface Saturation {
  workload: Workload;
  pageBytes: number;
  direction: "read" | "write";
  /** The smallest `entries` x `numjobs` that came within 10% of the best rate. */
  depth: number;
  gibPerS: number;
  /** False when only the largest depth did, or the client or the page cache set the rate. */
  saturated: boolean;
}

export interface StoragePlan {
  path: string;
  fileSystem?: string;
  /** Absent for a device. */
  freeBytes?: number;
  cases: PlannedStorageCase[];
}

export interface PlannedStorageCase {
  name: string;
  workload: Workload;
  pageBytes: number;
  entries: number;
  numjobs: number;
  sizeBytes: number;
  /** The most that it takes of the disk, and of memory. */
  diskBytes: number;
  memoryBytes: number;
  /** For each repeat, the pages that it writes if rounds are counted, or else the seconds that it measures at most. */
  writtenBytes?: number;
  seconds?: number;
  /** With a model: the tokens in a page, and their bytes before padding for direct I/O. */
  tokensPerPage?: number;
  kvBytes?: number;
}
