import type { ResultDocument } from "@llmkit/results";

export type CheckGroup = "expert" | "gpu" | "storage" | "programs";

/** `unavailable`: not installed, or not on offer here. `broken`: it is here, and fails, crashes or hangs. */
export type CheckStatus = "ok" | "unavailable" | "broken";

export interface Check {
  name: string;
  group: CheckGroup;
  status: CheckStatus;
  /** What was found. */
  detail: string;
  /** What in llmkit needs it. */
  usedBy: string;
  /** Present unless it is `ok`. */
  fix?: string;
}

export interface DoctorOptions {
  /** The checks or groups to run. Default: all. */
  only?: readonly string[];
  /** Checks or groups that must be `ok`. They run even if `only` leaves them out. */
  require?: readonly string[];
  /** The folder to try storage in. Default: the current one. */
  path?: string;
  /** The interpreter that has KTransformers and aiconfigurator. Default `python3`. */
  python?: string;
  /** 3FS's shared library. Default `libhf3fs_api_shared.so`, wherever the loader finds it. */
  usrbioLibrary?: string;
  /** For each check. Default 20,000, and 90,000 for those that load TensorFlow or PyTorch. */
  timeoutMs?: number;
  /** Stops the run. The checks that ended are still returned. */
  signal?: AbortSignal;
  onProgress?(progress: { done: number; total: number }): void;
}

/** It has no cases. Its `error` is set when a check is broken, or a required one is not `ok`. */
export interface DoctorResult extends ResultDocument {
  checks: Check[];
}

/** What a probe's process is told. */
export interface Task {
  /** A check's name, or a chore's. */
  name: string;
  path: string;
  /** A folder of this run's own under `path`. */
  storageScratch: string;
  /** Another, on the local disk. */
  scratch: string;
  python: string;
  usrbioLibrary?: string;
}

/** Without a `fix`, the check's usual one applies. */
export type Finding = Pick<Check, "status" | "detail" | "fix"> & { data?: object };
