// What passes between run.ts and process.ts.
import type { StorageErrorCode } from "../error.js";
import type { StoragePlan, StorageProgress, StorageResult } from "./options.js";
import type { Settings } from "./settings.js";

export type Order = { type: "plan" | "run"; settings: Settings } | { type: "stop" } | { type: "go" };

export type Report =
  | { type: "progress"; progress: StorageProgress }
  | { type: "scratch"; path?: string }
  | { type: "case"; document: StorageResult }
  | { type: "barrier"; terms: Record<string, unknown> }
  | LastReport;

export type LastReport =
  | { type: "done"; value: StorageResult | StoragePlan }
  | { type: "failed"; code: StorageErrorCode; message: string; option?: string; stack?: string };
