import type { CheckedOptions, OptionsOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import type { AdapterSubject } from "./engines/adapter.js";
import type { tunerOptions } from "./option-table.js";
import type { Trial } from "./trial/trial.js";

export interface TunerOptions extends OptionsOf<typeof tunerOptions> {
  /** Stops the run. The trials that ended are kept. */
  signal?: AbortSignal;
  onProgress?(progress: TunerProgress): void;
}

export type TunerProgress =
  | ({ phase: "warning" } & Warning)
  | { phase: "resumed"; trials: number; folder: string }
  | {
      phase: "launching";
      number: number;
      flag: string;
      value: number;
      poolTokens: number;
      command: string /** The most that a search with one pool usually takes. */;
      mostLaunches: number;
    }
  | { phase: "log"; line: string }
  | { phase: "probing"; promptTokens: number }
  | { phase: "ended"; trial: Trial };

/** The options once they are checked, with the engine's defaults filled in. */
export type TunerSettings = CheckedOptions<typeof tunerOptions> & Pick<TunerOptions, "signal" | "onProgress">;

/** What is being tuned. */
export interface TuningSubject extends AdapterSubject {
  settings: TunerSettings;
}
