import type { ResultDocument } from "@llmkit/results";
import type { CaptureSettings } from "../options.js";
import type { RunPlan } from "../suite/types.js";

/** What all the experiments of one run share. */
export interface RunContext {
  plan: RunPlan;
  settings: CaptureSettings;
  /** The new recording. */
  folder: string;
  /** Added to each server's environment, but no part of its recorded command. */
  unrecordedEnv: Record<string, string>;
  /** The run's document, whose header each experiment's own document shares. */
  result: ResultDocument;
}
