// The types of the options, as callers give them and as they are once checked. option-table.ts describes each one.
import { type CheckedOptions, checkOptions, type OptionsOf } from "@llmkit/core";
import { CaptureError } from "./error.js";
import { captureOptions, type diffOptions, type starterOptions, type suiteOptions } from "./option-table.js";

export interface SuiteOptions extends OptionsOf<typeof suiteOptions> {}
export interface DiffOptions extends OptionsOf<typeof diffOptions> {}
export interface StarterOptions extends OptionsOf<typeof starterOptions> {}

export interface CaptureOptions extends OptionsOf<typeof captureOptions> {
  /** Stops the run. The experiments that ended are kept. */
  signal?: AbortSignal;
  onProgress?(progress: CaptureProgress): void;
}

export type CaptureProgress =
  | { phase: "fetching"; model: string }
  | {
      phase: "starting";
      experiment: string;
      index: number;
      total: number /** For this experiment and the later ones, where the baseline or an earlier one tells. */;
      leftMs?: number;
    }
  | { phase: "running"; experiment: string; client: string; done?: number; total?: number }
  | { phase: "ended"; experiment: string; resumed: boolean; durationS: number; error?: string };

export type SuiteSettings = CheckedOptions<typeof suiteOptions>;
export type CaptureSettings = CheckedOptions<typeof captureOptions> &
  Pick<CaptureOptions, "signal" | "onProgress">;

export function checkCaptureOptions(options: CaptureOptions): CaptureSettings {
  const checked = checkOptions(captureOptions, options, CaptureError);
  if (checked.simulate && checked.baseUrl !== undefined) {
    throw CaptureError.blameOption("baseUrl", "a simulated run starts its own server");
  }
  if (checked.check && checked.overwrite) {
    throw CaptureError.blameOption("overwrite", "a check never replaces the baseline");
  }
  return { ...checked, signal: options.signal, onProgress: options.onProgress };
}
