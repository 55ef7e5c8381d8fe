// A profile as Dynamo's planner reads it. Times are in milliseconds.
import { basename } from "node:path";
import type { Case } from "@llmkit/results";

export const keys = {
  decode: ["x_kv_usage", "y_context_length", "z_itl", "z_thpt_per_gpu", "max_kv_tokens"],
  prefill: ["prefill_isl", "prefill_ttft", "prefill_thpt_per_gpu"],
} as const;

export type DecodeTable = Record<(typeof keys.decode)[number], number[]>;
export type PrefillTable = Record<(typeof keys.prefill)[number], number[]>;

export const folders = {
  decode: "selected_decode_interpolation",
  prefill: "selected_prefill_interpolation",
} as const;
export const DATA_FILE = "raw_data.npz";
/** Ours, beside the npz: what Dynamo's format has no place for. */
export const ABOUT_FILE = "profile.json";
export const ABOUT_FORMAT = "llmkit-profile/1";

export interface About {
  /** Names the set-up, and the folder of its points. */
  id: string;
  source: Case["source"];
  method: string;
  model?: string;
  numGpus: number;
  attentionDpSize: number;
  maxRunningRequests?: number;
  /** The sweep was cut short. */
  partial: boolean;
  /** The codes of the warnings that make its figures doubtful, or its points fewer. */
  doubts?: string[];
}

/** The same for a hub's name, a folder and its config. */
export function shortName(model: string): string {
  return basename(model.replace(/\/config\.json$/, ""));
}
