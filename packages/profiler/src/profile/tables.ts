// A profile as Dynamo's planner reads it. Times are in milliseconds.
import { basename, join } from "node:path";
import type { Case, Warning } from "@llmkit/results";
import type { KvLimit } from "./batch-limits.js";

export const keys = {
  decode: ["x_kv_usage", "y_context_length", "z_itl", "z_thpt_per_gpu", "max_kv_tokens"],
  prefill: ["prefill_isl", "prefill_ttft", "prefill_thpt_per_gpu"],
} as const;

export type DecodeTable = Record<(typeof keys.decode)[number], number[]>;
export type PrefillTable = Record<(typeof keys.prefill)[number], number[]>;

export interface DecodePoint {
  batch: number;
  /** A request's mean length while it decodes. */
  context: number;
  itlMs: number;
  /** Tokens a second. */
  perGpu: number;
}

export function decodePoints(table: DecodeTable): DecodePoint[] {
  const [capacity] = table.max_kv_tokens;
  return table.y_context_length.map((context, at) => ({
    batch: Math.max(1, Math.round((table.x_kv_usage[at] * capacity) / context)),
    context,
    itlMs: table.z_itl[at],
    perGpu: table.z_thpt_per_gpu[at],
  }));
}

export const folders = {
  decode: "selected_decode_interpolation",
  prefill: "selected_prefill_interpolation",
} as const;
export const DATA_FILE = "raw_data.npz";
/** Ours, beside the npz: what Dynamo's format has no place for. */
export const ABOUT_FILE = "profile.json";
export const ABOUT_FORMAT = "llmkit-profile/1";

export const POINTS_FOLDER = "points";

/** The files and folders in a work folder that a sweep writes or a plan reads. They need not exist. */
export function profilePaths(workDir: string): string[] {
  const names = [
    DATA_FILE,
    ABOUT_FILE,
    POINTS_FOLDER,
    ...Object.keys(keys).map((kind) => `${kind}_raw_data.json`),
    ...Object.values(folders).flatMap((folder) => [join(folder, DATA_FILE), join(folder, ABOUT_FILE)]),
  ];
  return names.map((name) => join(workDir, name));
}

/** What a replica runs on, as far as the method knows it. */
export interface Hardware {
  gpu?: string;
  /** The weights' dtype or quantisation. */
  weights?: string;
  kvDtype?: string;
  /** With its version. */
  engine?: string;
  /** How the model is split over the GPUs. */
  parallelism?: string;
  /** A server states neither its GPU nor always its weights, so these two stand for them. */
  url?: string;
  kvTokens?: number;
}

export interface About {
  /** Names the set-up, and the folder of its points. */
  id: string;
  source: Case["source"];
  method: string;
  model?: string;
  numGpus: number;
  attentionDpSize: number;
  hardware?: Hardware;
  /** The limit that the sweep found, or else the one that was stated. */
  maxRunningRequests?: number;
  /** Where the KV pool held fewer requests than its stated size. */
  kvLimits?: KvLimit[];
  /** The sweep was cut short. */
  partial: boolean;
  /** The codes of the warnings that make its figures doubtful, or its points fewer. */
  doubts?: string[];
  /** Those warnings themselves. */
  warnings?: Warning[];
  /** Set on reading a file without `warnings`. Its sweep did not check that a point's requests ran together. */
  isEarlierFormat?: boolean;
}

/** The same for a hub's name, a folder and its config. */
export function shortName(model: string): string {
  return basename(model.replace(/\/config\.json$/, ""));
}
