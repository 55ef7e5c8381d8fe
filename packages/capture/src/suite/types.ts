// The stages of a suite: a file (file.ts), checked settings (load.ts), and the plan of one run (plan.ts).
import type { Masker } from "@llmkit/core";
import type { LaunchOptions } from "@llmkit/launcher";
import type { KindName } from "../clients/index.js";
import type { Rule } from "../recording/manifest.js";
import type { SuiteFile } from "./file.js";
import type { Suite, SuiteExperiment } from "./schema.js";

export interface SuiteIdentity {
  name: string;
  profile?: string;
}

export interface LoadedSuite extends SuiteIdentity {
  file: SuiteFile;
  suite: Suite;
}

export interface RunPlan extends LoadedSuite {
  experiments: PlannedExperiment[];
  /** Whether some of the suite's experiments are left out. */
  partial: boolean;
  /** The experiments that are left out because a running server cannot serve them. */
  needOwnServer: string[];
  /** The running server to use, in place of starting any. */
  baseUrl?: string;
  seed: number;
  clientTimeoutMs: number;
}

export interface PlannedExperiment {
  name: string;
  /** Absent when the server is already running. */
  launch?: LaunchOptions;
  expect: NonNullable<SuiteExperiment["expect"]>;
  startError?: string;
  files: PlannedFile[];
  /** Masks the secrets in all that the experiment writes. */
  masker: Masker;
}

export interface PlannedFile {
  name: string;
  /** The name of a probe or a load, or else `command` or `log`. */
  client: string;
  kind: KindName;
  settings: object;
  rules: Rule[];
}
