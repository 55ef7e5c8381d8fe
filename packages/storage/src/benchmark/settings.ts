// Turns the caller's options into settings: applies the preset, checks each option by the table, and then checks
// the options against each other.
import {
  type CheckedOptions,
  checkOptions,
  MIB,
  maxOf,
  refuseOptions,
  TIB,
  withoutUndefined,
} from "@llmkit/core";
import type { Ranked, RankInfo } from "@llmkit/ranks";
import { checkDepth } from "../client/io-options.js";
import { DEFAULT_ENTRIES, DEFAULT_JOBS } from "../defaults.js";
import { StorageError } from "../error.js";
import { MAX_CASES } from "../limits.js";
import { storageOptions } from "../option-table.js";
import type { StorageBenchmarkOptions } from "./types.js";

/** The run of SGLang's benchmark/hf3fs/bench_client.py. */
const ORIGINAL_PRESET = {
  sizeBytes: TIB,
  pageBytes: 16 * MIB,
  entries: 8,
  numjobs: 16,
  warmup: 50,
  iterations: 100,
};

/**
 * Plain data, which is sent to the measuring process. An option that is still undefined is left to the planner.
 * For one rank of several, `numjobs` and `sizeBytes` are this rank's share.
 */
export interface StorageSettings extends CheckedOptions<typeof storageOptions> {
  rankInfo?: RankInfo;
  /** `timeoutMs` if the user gave it. Otherwise the mount decides that, once it is known. */
  chosenTimeoutMs?: number;
}

export function settingsOf(given: Ranked<StorageBenchmarkOptions>): StorageSettings {
  const checked = checkOptions(storageOptions, withPreset(given), StorageError);
  const settings = given.ranks ? shareOfRank(checked, given.ranks.rankInfo) : checked;
  const { entries, numjobs } = depthLists(settings);
  checkDepth(maxOf(entries), maxOf(numjobs));
  checkCaseCount(settings);
  refuseUnusedOptions(given, settings);
  return { ...settings, chosenTimeoutMs: given.timeoutMs };
}

/** The entries and jobs to run, before the planner lowers those that the user left open. */
export function depthLists({ entries, numjobs }: StorageSettings): { entries: number[]; numjobs: number[] } {
  const defaultJobs = entries ? 1 : DEFAULT_JOBS;
  return { entries: entries ?? [DEFAULT_ENTRIES], numjobs: numjobs ?? [defaultJobs] };
}

function withPreset(given: StorageBenchmarkOptions): StorageBenchmarkOptions {
  if (given.preset !== "original") return given;
  // A model decides the page size.
  const pageBytes = given.model === undefined ? ORIGINAL_PRESET.pageBytes : undefined;
  return { ...ORIGINAL_PRESET, pageBytes, ...withoutUndefined(given) };
}

/** The jobs and the size that the user gave are the whole run's, and are split. The defaults are each rank's. */
function shareOfRank(whole: StorageSettings, rankInfo: RankInfo): StorageSettings {
  const { size } = rankInfo;
  const uneven = whole.numjobs?.find((numjobs) => numjobs % size !== 0);
  if (uneven !== undefined) {
    throw StorageError.invalidOption("numjobs", `must be a multiple of the ${size} ranks, got ${uneven}`);
  }
  const share = {
    ...whole,
    numjobs: whole.numjobs?.map((numjobs) => numjobs / size),
    sizeBytes: whole.sizeBytes && Math.floor(whole.sizeBytes / size),
    rankInfo,
  };
  // The depth is fixed here, so that no rank lowers its own to suit its memory or its speed.
  return { ...share, ...depthLists(share) };
}

function checkCaseCount({ workload, pageBytes, tokensPerPage, entries, numjobs }: StorageSettings): void {
  let count = 1;
  for (const list of [workload, pageBytes, tokensPerPage, entries, numjobs]) count *= list?.length ?? 1;
  if (count <= MAX_CASES) return;
  throw StorageError.invalidOption(
    "entries",
    `is in lists that make ${count} cases; the limit is ${MAX_CASES}`,
  );
}

/** An option that would change nothing is a misunderstanding, and the figures would be taken for something else. */
function refuseUnusedOptions(given: StorageBenchmarkOptions, { model, workload }: StorageSettings): void {
  const refuse = (names: (keyof StorageBenchmarkOptions)[], where: string): void =>
    refuseOptions(given, names, where, StorageError);
  if (model === undefined) {
    refuse(["revision", "tokensPerPage", "kvDtype", "tensorParallel", "promptTokens"], "with a model");
  } else {
    refuse(["pageBytes"], "without a model, whose tokens decide the page size");
  }
  if (!workload.includes("rounds")) refuse(["iterations"], "to the rounds workload");
  if (workload.every((name) => name === "rounds")) {
    refuse(["durationMs"], "to the sustained, mixed and store workloads");
  }
  if (!workload.includes("mixed")) refuse(["readPercent"], "to the mixed workload");
  if (!workload.includes("store")) refuse(["checksums"], "to the store workload");
}
