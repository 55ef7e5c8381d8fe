// The messages between the caller's process (supervise.ts) and the measuring process (process.ts).
import type { ErrorData } from "@llmkit/core";
import type { Terms } from "@llmkit/ranks";
import type { StorageResult } from "@llmkit/results";
import type { StorageSettings } from "./settings.js";
import type { StoragePlan, StorageProgress } from "./types.js";

/** What the measuring process is started for. */
export interface TaskMessage {
  type: "plan" | "run";
  settings: StorageSettings;
}

/** `pass-barrier` answers a `barrier` once every rank has reached it. */
export type ParentMessage = TaskMessage | { type: "stop" } | { type: "pass-barrier" };

export type EventMessage =
  | { type: "progress"; progress: StorageProgress }
  | { type: "scratch"; path?: string }
  | { type: "case"; document: StorageResult }
  | { type: "barrier"; terms: Terms };

/** The measuring process exits after sending this. */
export type FinalMessage =
  { type: "done"; value: StorageResult | StoragePlan } | { type: "failed"; error: ErrorData; stack?: string };

export type ChildMessage = EventMessage | FinalMessage;
