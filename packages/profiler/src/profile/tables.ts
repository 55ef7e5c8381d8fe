// A profile as Dynamo's planner reads it. Times are in milliseconds.
import { basename, join } from "node:path";
import { MIB } from "@llmkit/core";
import type { Case, KvLimit, Warning } from "@llmkit/results";

/** The arrays in each sweep's npz, by Dynamo's names. */
export const COLUMNS = {
  decode: ["x_kv_usage", "y_context_length", "z_itl", "z_thpt_per_gpu", "max_kv_tokens"],
  prefill: ["prefill_isl", "prefill_ttft", "prefill_thpt_per_gpu"],
} as const;

export type DecodeTable = Record<(typeof COLUMNS.decode)[number], number[]>;
export type PrefillTable = Record<(typeof COLUMNS.prefill)[number], number[]>;

export interface DecodePoint {
  batch: number;
  /** A request's mean length while it decodes. */
  context: number;
  itlMs: number;
  /** Tokens a second on each GPU. */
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

/** Where Dynamo's planner looks for each sweep. */
export const PLANNER_FOLDERS = {
  decode: "selected_decode_interpolation",
  prefill: "selected_prefill_interpolation",
} as const;
export const DATA_FILE = "raw_data.npz";
/** llmkit's own file beside the npz, for what Dynamo's format has no place for. */
export const METADATA_FILE = "profile.json";
export const POINTS_FOLDER = "points";
export const MAX_FILE_BYTES = 16 * MIB;

/** The files and folders in a work folder that a sweep writes or a plan reads. They need not exist. */
export function profilePaths(workDir: string): string[] {
  const names = [
    DATA_FILE,
    METADATA_FILE,
    POINTS_FOLDER,
    ...Object.keys(COLUMNS).map((kind) => `${kind}_raw_data.json`),
    ...Object.values(PLANNER_FOLDERS).flatMap((folder) => [
      join(folder, DATA_FILE),
      join(folder, METADATA_FILE),
    ]),
  ];
  return names.map((name) => join(workDir, name));
}

/** What a replica runs on, as far as the method knows it. */
export interface Hardware {
  gpu?: string;
  /** The weights' dtype or quantisation. */
  weights?: string;
  kvDtype?: string;
  /** The engine's name and version. */
  engine?: string;
  /** How the model is split over the GPUs. */
  parallelism?: string;
  /** A server states neither its GPU nor always its weights, so these two stand for them. */
  url?: string;
  kvTokens?: number;
}

/** The content of profile.json. */
export interface ProfileMetadata {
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
  /** The codes of `warnings`. The first release saved only these. */
  doubts?: string[];
  /** The sweep's warnings that make the figures doubtful, or the points fewer. */
  warnings?: Pick<Warning, "code" | "message">[];
  /** Set on reading a file without `warnings`. Its sweep did not check that a point's requests ran together. */
  isEarlierFormat?: boolean;
}

/** A model's name without its owner or its folder, which is the same however the model was given. */
export function shortName(model: string): string {
  return basename(model.replace(/\/config\.json$/, ""));
}
