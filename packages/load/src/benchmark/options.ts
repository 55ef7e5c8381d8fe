import type { CheckedOptions, OptionsOf } from "@llmkit/core";
import type { Ranked } from "@llmkit/ranks";
import type { ResultDocument } from "@llmkit/results";
import type { BackendName } from "../backends.js";
import type { RequestRecord } from "../metrics/record.js";
import type { servingOptions } from "../option-table.js";

export interface ServingBenchmarkHooks {
  /** Stops the run. What was measured is still returned. */
  signal?: AbortSignal;
  onProgress?(progress: ServingProgress): void;
  /** Gets each timed request as it ends. */
  onRecord?(record: RequestRecord, where: { case: string; repeat: number }): void;
  /** Gets the document so far after each case, so that it can be saved. */
  onCase?(document: ResultDocument): void | Promise<void>;
}

/** `maxConcurrency`, `requestRate`, `randomInputLen` and `randomOutputLen` take lists. Every combination is a case. */
export interface ServingBenchmarkOptions extends OptionsOf<typeof servingOptions>, ServingBenchmarkHooks {}

/** The options once they are checked and have their defaults. */
export type ServingSettings = Ranked<CheckedOptions<typeof servingOptions> & ServingBenchmarkHooks>;

export type ServingProgress =
  | { phase: "probing"; url: string }
  | { phase: "probed"; backend: BackendName; model?: string }
  | {
      phase: "measuring";
      case: string;
      repeat: number;
      /** The requests or conversations whose first turn has ended. */
      done: number;
      /** The same, with a fraction for each reply in flight. It shows the pace before any reply has ended. */
      doneInPart: number;
      /** How many there will be, where that is known. */
      total?: number;
      elapsedMs: number;
      durationMs?: number;
    };
