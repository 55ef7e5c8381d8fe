import type { OptionsOf } from "@llmkit/core";
import type { ResultDocument } from "@llmkit/results";
import type { doctorOptions } from "./option-table.js";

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
  /** What to do about it. A check that is `ok` has none. */
  fix?: string;
}

export interface DoctorProgress {
  done: number;
  total: number;
}

export interface DoctorOptions extends OptionsOf<typeof doctorOptions> {
  /** Stops the run. The checks that ended are still returned. */
  signal?: AbortSignal;
  onProgress?(progress: DoctorProgress): void;
}

/** A result document without cases. Its `error` is set when a check is broken, or a required one is not `ok`. */
export interface DoctorResult extends ResultDocument {
  checks: Check[];
}

/** What the probes of one run share. */
export interface ProbeContext {
  /** The folder to try storage in. */
  path: string;
  /** A folder of this run's own under `path`. */
  storageScratch: string;
  /** A folder of this run's own on the local disk. */
  localScratch: string;
  python: string;
  usrbioLibrary?: string;
}

/** What a probe's process is told. */
export interface ProbeTask extends ProbeContext {
  /** A check's name, or one of `describe-machine`, `remove-scratch` and `remove-local-scratch`. */
  name: string;
}

/** What a probe's process answers. */
export interface Finding {
  status: CheckStatus;
  detail: string;
  /** Without it, the catalog's fix for the status applies. */
  fix?: string;
  /** The `path` probe sets this where the path is no folder at all, which is the caller's mistake. */
  isNotFolder?: boolean;
  /** The answer of `describe-machine`. */
  environment?: object;
}
