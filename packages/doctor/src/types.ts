import type { OptionsOf } from "@llmkit/core";
import type { CheckStatus } from "@llmkit/results";
import type { doctorOptions } from "./option-table.js";

export interface DoctorProgress {
  done: number;
  total: number;
}

export interface DoctorOptions extends OptionsOf<typeof doctorOptions> {
  /** Stops the run. The checks that ended are still returned. */
  signal?: AbortSignal;
  onProgress?(progress: DoctorProgress): void;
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
