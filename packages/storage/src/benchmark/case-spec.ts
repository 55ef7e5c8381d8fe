// One case as the planner decided it, and what follows from that: its name, its buffers and its cost.
import { formatBytes, KIB, MIB } from "@llmkit/core";
import type { StorageWorkload } from "@llmkit/results";
import { DEFAULT_TIMED_ROUNDS, DEFAULT_WARMUP_ROUNDS, type RoundLimit } from "../defaults.js";
import { roundUp } from "../round-up.js";
import { BYTES_PER_KEY, RECORD_BYTES } from "../store/records.js";
import { tierOf } from "./presets.js";
import { poolsOf, type StorageSettings } from "./settings.js";
import { MAX_REPLAYS } from "./trace/search.js";
import type { PlannedStorageCase } from "./types.js";

/** The pages that the read-back test writes and compares. */
export const TEST_PAGES = 128;
/** The memory for Node itself, the histograms and the spare buffers. */
export const OVERHEAD_BYTES = 150 * MIB;
/** The part of that memory which spare buffers may take. */
const SPARE_BYTES = 32 * MIB;
/** Pages too large for `SPARE_BYTES` still get one spare buffer, up to this size. */
const MAX_SPARE_PAGE_BYTES = 2 * SPARE_BYTES;
/** With small pages, this many spares for each request in flight keep the device busy through a garbage collection. */
const MAX_SPARES_PER_REQUEST = 16;
/** The block of the common file systems. */
const BLOCK_BYTES = 4 * KIB;
/** The memory that tracks one file in the page cache: its path, and the job that drops it. */
const BYTES_PER_TRACKED_FILE = KIB;

/** The pages that the file must have for each one in use, so that a read always finds a page that is at rest. */
export const FILE_PAGES_PER_BUFFER: Record<StorageWorkload, number> = {
  rounds: 1,
  sustained: 1,
  mixed: 2,
  store: 4,
  trace: 3,
};

/** A page size, and what it means if it comes from a model. */
export interface PageSpec {
  pageBytes: number;
  tokens?: {
    perPage: number;
    /** 2 where a page's keys and its values are moved apart. `pageBytes` and the counts of pages are then of halves. */
    parts: number;
    /** A page's bytes before any padding for direct I/O. */
    kvBytes: number;
    kvDtype: string;
    tensorParallel: number;
    /** The number of pages that hold as many bytes as the prompt's KV cache. */
    promptPages: number;
  };
}

export interface CaseSpec extends PageSpec {
  workload: StorageWorkload;
  /** Such as `layout=files`. It is absent for the usual one large file. */
  layoutName?: string;
  entries: number;
  /** This process's jobs. */
  numjobs: number;
  /** The number of pages in the file. */
  pages: number;
  /** How many ranks run this case together, if several do. */
  ranks?: number;
}

export interface RoundLimits {
  warmUp: RoundLimit;
  timed: RoundLimit;
}

/** The most requests in flight. */
export function depthOf({ workload, entries, numjobs }: CaseSpec): number {
  return entries * numjobs * poolsOf(workload);
}

/**
 * One buffer for each request in flight, plus spares. The spares are filled or verified while the device works on
 * the others, so that the device never waits for the CPU.
 */
export function bufferCountOf(spec: CaseSpec): number {
  const depth = depthOf(spec);
  const affordable = affordableSpares(spec.pageBytes);
  if (spec.workload === "rounds") return depth + Math.min(affordable, depth);
  if (spec.workload === "trace") return buffersInUse(spec);
  const wanted = depth + Math.min(affordable, MAX_SPARES_PER_REQUEST * depth);
  // The count stays well below the file's pages, so that a buffer seldom reads the page that it already holds.
  const maxBuffers = Math.floor(spec.pages / Math.max(2, FILE_PAGES_PER_BUFFER[spec.workload]));
  return Math.max(depth, Math.min(maxBuffers, wanted));
}

/** The buffers that the plan must find memory for. A trace needs a spare for each pool, however large its pages. */
function buffersInUse(spec: CaseSpec): number {
  return depthOf(spec) + (spec.workload === "trace" ? poolsOf(spec.workload) : 0);
}

function affordableSpares(pageBytes: number): number {
  if (pageBytes > MAX_SPARE_PAGE_BYTES) return 0;
  return Math.max(1, Math.floor(SPARE_BYTES / pageBytes));
}

export function roundLimitsOf({ warmup, iterations }: StorageSettings): RoundLimits {
  const exactly = (count: number): RoundLimit => ({ count, minMs: 0, maxMs: Infinity });
  return {
    warmUp: warmup === undefined ? DEFAULT_WARMUP_ROUNDS : exactly(warmup),
    timed: iterations === undefined ? DEFAULT_TIMED_ROUNDS : exactly(iterations),
  };
}

/** Such as `rounds page=16MiB entries=8 numjobs=4`. The jobs are those of all ranks. */
export function nameOf(spec: CaseSpec): string {
  const { workload, layoutName, pageBytes, entries, numjobs, tokens, ranks = 1 } = spec;
  const page = tokens ? `tokens=${tokens.perPage}` : `page=${exactSize(pageBytes)}`;
  const pattern = layoutName ? `${workload} ${layoutName}` : workload;
  return `${pattern} ${page} entries=${entries} numjobs=${numjobs * ranks}`;
}

export function layoutNameOf(settings: StorageSettings): string | undefined {
  const tier = tierOf(settings);
  if (tier) {
    const isTiersLayout = settings.layout === (tier.files ? "files" : "slots");
    return isTiersLayout
      ? `preset=${settings.preset}`
      : `preset=${settings.preset} layout=${settings.layout}`;
  }
  if (settings.layout === "files") return "layout=files";
  return settings.files > 1 ? `files=${settings.files}` : undefined;
}

/** The disk space that a page takes. A file of its own takes whole blocks, and so does each folder made for it. */
export function diskBytesPerPage(pageBytes: number, settings: StorageSettings): number {
  if (settings.layout !== "files") return pageBytes;
  const hasFolders = tierOf(settings)?.files?.pathOf("0").includes("/");
  return roundUp(pageBytes, BLOCK_BYTES) + (hasFolders ? BLOCK_BYTES : 0);
}

/** A size with its unit where that loses no digit, and otherwise in bytes, so that two sizes never share a name. */
function exactSize(bytes: number): string {
  const withUnit = formatBytes(bytes).replace(" ", "");
  const impliedUnitBytes = bytes / Number.parseFloat(withUnit);
  return Number.isInteger(Math.log2(impliedUnitBytes)) ? withUnit : String(bytes);
}

export function costOf(spec: CaseSpec, settings: StorageSettings): PlannedStorageCase {
  const { workload, pageBytes, entries, numjobs, pages, tokens } = spec;
  const { warmUp, timed } = roundLimitsOf(settings);
  const hasFixedRounds = workload === "rounds" && settings.iterations !== undefined;
  // A workload that runs for a time may write every page of the file.
  const writtenPages = hasFixedRounds ? (warmUp.count + timed.count) * depthOf(spec) : Infinity;
  const usedPages = Math.min(pages, Math.max(TEST_PAGES, writtenPages));
  const keys = workload === "store" ? pages : 0;
  const trackedFiles = settings.layout === "files" && settings.direct === false ? usedPages : 0;
  const cost: PlannedStorageCase = {
    name: nameOf(spec),
    workload,
    pageBytes,
    entries,
    numjobs,
    sizeBytes: pages * pageBytes,
    diskBytes: usedPages * diskBytesPerPage(pageBytes, settings) + keys * RECORD_BYTES,
    memoryBytes:
      buffersInUse(spec) * pageBytes +
      keys * BYTES_PER_KEY +
      trackedFiles * BYTES_PER_TRACKED_FILE +
      OVERHEAD_BYTES,
  };
  if (hasFixedRounds) {
    cost.writtenBytes = writtenPages * pageBytes;
  } else if (workload === "trace") {
    // A replay that falls behind gets as long again, and the limit, to finish.
    const replays = settings.speedUp === undefined ? MAX_REPLAYS : 1;
    cost.seconds = (replays * (2 * settings.durationMs + settings.maxLoadMs)) / 1000;
  } else {
    const phaseCount = workload === "mixed" ? 1 : 2;
    const phaseMs = workload === "rounds" ? timed.maxMs : settings.durationMs;
    cost.seconds = (phaseCount * phaseMs) / 1000;
  }
  if (tokens) {
    cost.tokensPerPage = tokens.perPage;
    cost.kvBytes = tokens.kvBytes;
  }
  return cost;
}
