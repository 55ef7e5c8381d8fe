// The types of the options, as callers give them and as they are once checked. option-table.ts describes each one.
import type { CheckedOptions, OptionsOf } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import type { Demand as LoadDemand } from "@llmkit/sizing/pools";
import type { profileOptions, sizingOptions } from "./option-table.js";

export interface ProfileOptions extends OptionsOf<typeof profileOptions> {
  /** Stops the run. The points that ended are kept, and the files are written from them. */
  signal?: AbortSignal;
  onProgress?(progress: ProfileProgress): void;
  /** Called before each point. */
  onEstimate?(estimate: SweepEstimate): void;
}

export interface SweepEstimate {
  done: number;
  total: number;
  /** A guess until the first point has ended. An upper bound in an adaptive sweep. */
  leftMs: number;
}

/** Reported after each point. */
export interface ProfileProgress {
  case: Case;
  resumed: boolean;
  done: number;
  /** An upper bound in an adaptive sweep. It falls when a running limit is found. */
  total: number;
}

export type ProfileSettings = CheckedOptions<typeof profileOptions> &
  Pick<ProfileOptions, "signal" | "onProgress" | "onEstimate">;

export interface SizingOptions extends OptionsOf<typeof sizingOptions> {
  /** Stops the reading of a trace. */
  signal?: AbortSignal;
}

/** The load to size for, its latency targets, and what the options say of the replicas. */
export type Demand = CheckedOptions<typeof sizingOptions> & LoadDemand;
