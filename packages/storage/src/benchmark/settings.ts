// Turns the caller's options into settings: applies the preset, checks each option by the table, and then checks
// the options against each other.
import { type CheckedOptions, checkOptions, maxOf, refuseOptions } from "@llmkit/core";
import type { Ranked, RankInfo } from "@llmkit/ranks";
import type { StorageWorkload } from "@llmkit/results";
import { checkDepth } from "../client/io-options.js";
import { DEFAULT_ENTRIES, DEFAULT_JOBS } from "../defaults.js";
import { StorageError } from "../error.js";
import { MAX_CASES, MAX_DEPTH } from "../limits.js";
import { storageOptions } from "../option-table.js";
import { withPresets } from "./presets.js";
import { checkTraceOptions } from "./trace/check-options.js";
import type { StorageBenchmarkOptions } from "./types.js";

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
  const checked = checkOptions(storageOptions, withPresets(given), StorageError);
  checkTraceOptions(given, checked);
  const settings = given.ranks ? shareOfRank(checked, given.ranks.rankInfo) : checked;
  const { entries, numjobs } = depthLists(settings);
  checkDepth(maxOf(entries), maxOf(numjobs) * poolsOf(settings.workload[0]));
  checkCaseCount(settings);
  checkLayout(settings, maxDepthOf(settings));
  refuseUnusedOptions(given, settings);
  return { ...settings, chosenTimeoutMs: given.timeoutMs };
}

/** The entries and jobs to run, before the planner lowers those that the user left open. */
export function depthLists({ entries, numjobs }: StorageSettings): { entries: number[]; numjobs: number[] } {
  const defaultJobs = entries ? 1 : DEFAULT_JOBS;
  return { entries: entries ?? [DEFAULT_ENTRIES], numjobs: numjobs ?? [defaultJobs] };
}

/** The trace workload has one pool of jobs that load and one that store. It never runs beside another workload. */
export function poolsOf(workload: StorageWorkload): number {
  return workload === "trace" ? 2 : 1;
}

/** The most requests that any case has in flight. */
export function maxDepthOf(settings: StorageSettings): number {
  const { entries, numjobs } = depthLists(settings);
  return maxOf(entries) * maxOf(numjobs) * poolsOf(settings.workload[0]);
}

/** Whether the pages take several files, and so a scratch folder. */
export function usesFolder({ layout, files }: StorageSettings): boolean {
  return layout === "files" || files > 1;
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

function checkLayout(settings: StorageSettings, depth: number): void {
  const { layout, files, engine, workload } = settings;
  if (workload.includes("store") && usesFolder(settings)) {
    throw StorageError.invalidOption(
      "workload",
      "cannot be store with several files, because a store has one",
    );
  }
  if (layout === "files" && (engine === "io_uring" || engine === "usrbio")) {
    throw StorageError.invalidOption(
      "engine",
      `must be threads or node with a file for each page, got ${engine}`,
    );
  }
  // Each large file has an engine of its own, which can take the whole depth.
  if (layout === "slots" && files * depth > MAX_DEPTH) {
    const problem = `must be at most ${Math.floor(MAX_DEPTH / depth)} with ${depth} pages in flight, got ${files}`;
    throw StorageError.invalidOption("files", problem);
  }
}

/** An option that would change nothing is a misunderstanding, and the figures would be taken for something else. */
function refuseUnusedOptions(given: StorageBenchmarkOptions, settings: StorageSettings): void {
  const { model, workload, layout } = settings;
  const refuse = (names: (keyof StorageBenchmarkOptions)[], where: string): void =>
    refuseOptions(given, names, where, StorageError);
  if (model === undefined) {
    refuse(["revision", "tokensPerPage", "kvDtype", "tensorParallel", "promptTokens"], "with a model");
  } else {
    refuse(["pageBytes"], "without a model, whose tokens decide the page size");
  }
  if (layout === "files") refuse(["files"], "to the slots layout");
  if (!workload.includes("rounds")) refuse(["iterations"], "to the rounds workload");
  if (workload.every((name) => name === "rounds")) {
    refuse(["durationMs"], "to workloads other than rounds");
  }
  if (!workload.includes("mixed")) refuse(["readPercent"], "to the mixed workload");
  if (!workload.includes("store")) refuse(["checksums"], "to the store workload");
}
