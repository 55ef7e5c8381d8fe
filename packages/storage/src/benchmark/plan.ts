// Decides every case, and refuses what cannot run, before anything is written.
// What the user chose is kept or refused. What the user left open (the depth, the page size and the file's size)
// starts from its default and shrinks until the case fits the disk and the memory.
import { access, constants } from "node:fs/promises";
import { dirname } from "node:path";
import { formatBytes, KIB, maxOf } from "@llmkit/core";
import type { StorageWorkload, Warning } from "@llmkit/results";
import { availableMemory } from "@llmkit/system";
import {
  checkAligned,
  checkDirectOptional,
  checkFits,
  checkOverwrite,
  checkSpace,
  type PathTarget,
  spaceFor,
} from "../client/target.js";
import { withDeadline } from "../deadline.js";
import { DEFAULT_FILE_BYTES, DEFAULT_PAGE_BYTES } from "../defaults.js";
import { enginesFor } from "../engines/choose.js";
import { checkSharedMemory, freeSharedMemory } from "../engines/usrbio.js";
import { StorageError } from "../error.js";
import { checkMemory } from "../memory.js";
import { slotsIn } from "../store/open.js";
import {
  bufferCountOf,
  type CaseSpec,
  costOf,
  depthOf,
  diskBytesPerPage,
  FILE_PAGES_PER_BUFFER,
  layoutNameOf,
  OVERHEAD_BYTES,
  type PageSpec,
} from "./case-spec.js";
import { type ChosenPages, modelPages } from "./model-pages.js";
import { targetOfRank } from "./rank-target.js";
import { depthLists, type StorageSettings, usesFolder } from "./settings.js";
import { readSchedule, type TraceSchedule } from "./trace/schedule.js";
import type { StoragePlan } from "./types.js";

/** Keeps the default file quick to fill with small pages. */
const MAX_DEFAULT_FILE_PAGES = 2 ** 18;
/** The same for a file per page, each of which must also be removed. */
const MAX_DEFAULT_PAGE_FILES = 2 ** 15;
/** A page's number is 32 bits of its content's key. */
const MAX_FILE_PAGES = 2 ** 32;
/** The default page size is not lowered past this. */
const MIN_DEFAULT_PAGE_BYTES = 64 * KIB;

export interface RunPlan {
  target: PathTarget;
  /** The bytes that this process's file may grow to. */
  freeBytes: number;
  specs: CaseSpec[];
  warnings: Warning[];
  /** For the trace workload. */
  schedule?: TraceSchedule;
}

/** What a case may use where the user has not chosen its size or its depth. */
interface Budget {
  fileBytes: number;
  bufferBytes: number;
}

export async function planRun(settings: StorageSettings, signal?: AbortSignal): Promise<RunPlan> {
  const { target, sharers } = await targetOfRank(settings);
  await checkTarget(target, settings);
  const spaceBytes = target.kind === "device" ? target.sizeBytes : await spaceFor(target, settings.timeoutMs);
  const freeBytes = Math.floor(spaceBytes / sharers);
  const usesUsrbio =
    settings.layout === "slots" && enginesFor(target.mount?.type, settings.engine)[0] === "usrbio";
  const isDirect = settings.direct !== false && !target.inMemory && !usesUsrbio;
  const { pageSpecs, kv, warnings } = await choosePages(settings, isDirect ? target.alignment : 1, signal);
  const budget = await budgetOf(target, freeBytes, usesUsrbio, settings);

  const specs = pageSpecs.flatMap((pageSpec) =>
    settings.workload.flatMap((workload) => sweepDepths(pageSpec, workload, settings, budget)),
  );
  for (const spec of specs) {
    if (isDirect) checkAligned(target, spec.pageBytes);
    checkCase(spec, settings, target, freeBytes);
    if (settings.engine === "usrbio") await checkSharedMemory(bufferCountOf(spec) * spec.pageBytes);
  }
  const schedule = await readSchedule(settings, kv, signal);
  return { target, freeBytes, specs, warnings: [...warnings, ...(schedule?.warnings ?? [])], schedule };
}

/** The plan as `--dry-run` shows it. */
export function describePlan({ target, freeBytes, specs }: RunPlan, settings: StorageSettings): StoragePlan {
  return {
    path: target.path,
    fileSystem: target.mount?.type,
    freeBytes: target.kind === "device" || freeBytes === Infinity ? undefined : freeBytes,
    cases: specs.map((spec) => costOf(spec, settings)),
  };
}

/**
 * Halves the jobs, and then the entries, until the pages in flight fit `budgetBytes`. A depth that the user
 * chose stays.
 */
export function lowerDepth(given: CaseSpec, settings: StorageSettings, budgetBytes: number): CaseSpec {
  if (isDepthChosen(settings)) return given;
  const spec = { ...given };
  while (spec.numjobs > 1 && bytesInFlight(spec) > budgetBytes) spec.numjobs /= 2;
  while (spec.entries > 1 && bytesInFlight(spec) > budgetBytes) spec.entries /= 2;
  return spec;
}

/** Halves the default page size, for a machine on which even one such page does not fit `budgetBytes`. */
function lowerPageSize(given: CaseSpec, settings: StorageSettings, budgetBytes: number): CaseSpec {
  if (isDepthChosen(settings) || settings.pageBytes || given.tokens) return given;
  const spec = { ...given };
  while (spec.pageBytes > MIN_DEFAULT_PAGE_BYTES && bytesInFlight(spec) > budgetBytes) spec.pageBytes /= 2;
  return spec;
}

function isDepthChosen({ entries, numjobs }: StorageSettings): boolean {
  return entries !== undefined || numjobs !== undefined;
}

function bytesInFlight(spec: CaseSpec): number {
  return depthOf(spec) * spec.pageBytes;
}

async function checkTarget(target: PathTarget, settings: StorageSettings): Promise<void> {
  const { path, kind } = target;
  const makesSeveralFiles = settings.workload.includes("store") || usesFolder(settings);
  if (makesSeveralFiles && (kind === "file" || kind === "device")) {
    throw StorageError.invalidOption(
      "path",
      `must be a folder, because this run makes several files; it is a ${kind}`,
    );
  }
  checkOverwrite(target, settings.overwrite);
  const writtenPath = kind === "new" ? dirname(path) : path;
  await withDeadline(`write to ${writtenPath}`, settings.timeoutMs, access(writtenPath, constants.W_OK));
  if (target.inMemory && settings.engine !== "usrbio") checkDirectOptional(target, settings.direct);
}

async function choosePages(
  settings: StorageSettings,
  alignment: number,
  signal?: AbortSignal,
): Promise<ChosenPages> {
  if (settings.model !== undefined) return modelPages(settings.model, settings, alignment, signal);
  const sizes = settings.pageBytes ?? [DEFAULT_PAGE_BYTES];
  return { pageSpecs: sizes.map((pageBytes) => ({ pageBytes })), warnings: [] };
}

/** Unasked, a run takes at most half of the free disk space and of the memory, and leaves the rest to others. */
async function budgetOf(
  target: PathTarget,
  freeBytes: number,
  usesUsrbio: boolean,
  { rankInfo }: StorageSettings,
): Promise<Budget> {
  const memoryBytes = Math.max(0, availableMemory() / (rankInfo?.localSize ?? 1) - OVERHEAD_BYTES);
  // A file or device that exists is used whole.
  let fileBytes = Math.min(target.sizeBytes || freeBytes / 2, freeBytes);
  // A file in memory gets half of what the buffers leave.
  if (target.inMemory) fileBytes = Math.min(fileBytes, memoryBytes / 4);
  let bufferBytes = memoryBytes / 2;
  if (usesUsrbio) bufferBytes = Math.min(bufferBytes, (await freeSharedMemory()) / 2);
  return { fileBytes, bufferBytes };
}

/** The cases of one page size and workload. They all get one size of file, so that their figures compare. */
function sweepDepths(
  pageSpec: PageSpec,
  workload: StorageWorkload,
  settings: StorageSettings,
  budget: Budget,
): CaseSpec[] {
  const lists = depthLists(settings);
  const fileBudget = settings.sizeBytes ?? budget.fileBytes;
  const inFlightBudget = Math.min(budget.bufferBytes, fileBudget / FILE_PAGES_PER_BUFFER[workload]);
  const common = {
    ...pageSpec,
    workload,
    layoutName: layoutNameOf(settings),
    ranks: settings.rankInfo?.size,
  };
  const specs: CaseSpec[] = [];
  for (const numjobs of lists.numjobs) {
    for (const entries of lists.entries) {
      const wanted = { ...common, entries, numjobs, pages: 0 };
      const shallower = lowerDepth(wanted, settings, inFlightBudget);
      specs.push(lowerPageSize(shallower, settings, inFlightBudget));
    }
  }
  const fileBytes = settings.sizeBytes ?? defaultFileBytes(specs, budget, settings);
  return specs.map((spec) => ({ ...spec, pages: Math.floor(fileBytes / spec.pageBytes) }));
}

/**
 * The usual size, or twice what the deepest case needs if that is more. It is cut to the budget, but never
 * below the need.
 */
function defaultFileBytes(specs: readonly CaseSpec[], budget: Budget, settings: StorageSettings): number {
  const { workload, pageBytes } = specs[0];
  const neededBytes = maxOf(specs.map(bytesInFlight)) * FILE_PAGES_PER_BUFFER[workload];
  const maxPages = settings.layout === "files" ? MAX_DEFAULT_PAGE_FILES : MAX_DEFAULT_FILE_PAGES;
  const usualBytes = Math.min(DEFAULT_FILE_BYTES, maxPages * pageBytes);
  const wantedBytes = Math.max(usualBytes, 2 * neededBytes);
  const affordableBytes = budget.fileBytes * (pageBytes / diskBytesPerPage(pageBytes, settings));
  return Math.max(neededBytes, Math.min(affordableBytes, wantedBytes));
}

function checkCase(spec: CaseSpec, settings: StorageSettings, target: PathTarget, freeBytes: number): void {
  const { name, sizeBytes, diskBytes, memoryBytes } = costOf(spec, settings);
  const minPages = depthOf(spec) * FILE_PAGES_PER_BUFFER[spec.workload];
  if (spec.pages < minPages) {
    const minBytes = minPages * spec.pageBytes * (spec.ranks ?? 1);
    throw StorageError.invalidOption("sizeBytes", `must be at least ${formatBytes(minBytes)} for ${name}`);
  }
  if (spec.pages > MAX_FILE_PAGES) {
    throw StorageError.invalidOption("sizeBytes", `must hold at most ${MAX_FILE_PAGES} pages`);
  }
  // `slotsIn` throws for more pages than a store can index.
  if (spec.workload === "store") slotsIn(sizeBytes, spec.pageBytes);
  if (target.kind === "device") checkFits(target, sizeBytes);
  checkSpace(target, name, diskBytes, freeBytes);
  if (target.inMemory) {
    checkMemory(memoryBytes + diskBytes, `the buffers and the file in memory of ${name}`, "sizeBytes");
  } else {
    checkMemory(memoryBytes, `the buffers of ${name}`, "entries");
  }
}
