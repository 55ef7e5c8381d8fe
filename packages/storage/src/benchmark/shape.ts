// What a case needs of the disk and of memory, from its page size and depth.
import { formatBytes } from "@llmkit/core";
import { MIB, OVERHEAD_BYTES } from "../limits.js";
import { BYTES_PER_KEY, RECORD_BYTES } from "../store/records.js";
import type { PageKind } from "./model-pages.js";
import type { PlannedStorageCase, Workload } from "./options.js";
import type { Settings } from "./settings.js";

export const TEST_PAGES = 128;
const SPARE_BYTES = 32 * MIB;
// With small pages, enough to keep the device busy through a garbage collection.
const SPARE_PER_DEPTH = 16;

/** The pages that the file must have for each one in use, so that reads always find one that is at rest. */
export const pagesPerLane: Record<Workload, number> = { rounds: 1, sustained: 1, mixed: 2, store: 4 };

/** When a run of rounds ends: after `count`, but not before `minMs` nor much after `maxMs`. */
export interface RoundLimit {
  count: number;
  minMs: number;
  maxMs: number;
}

export interface Shape extends PageKind {
  workload: Workload;
  entries: number;
  numjobs: number;
  /** In the file. */
  pages: number;
  /** How many ranks run this shape together, if several do. */
  ranks?: number;
}

export function depthOf({ entries, numjobs }: Pick<Shape, "entries" | "numjobs">): number {
  return entries * numjobs;
}

/** One buffer each. Those beyond the depth are filled or verified meanwhile, so the device never waits for that. */
export function lanesOf(shape: Shape): number {
  const depth = depthOf(shape);
  const affordable = Math.floor(SPARE_BYTES / shape.pageBytes) || Number(shape.pageBytes <= 2 * SPARE_BYTES);
  if (shape.workload === "rounds") return depth + Math.min(affordable, depth);
  // Well below the file's pages, so that a buffer seldom gets the page that it already holds.
  const most = Math.floor(shape.pages / Math.max(2, pagesPerLane[shape.workload]));
  return Math.max(depth, Math.min(most, depth + Math.min(affordable, SPARE_PER_DEPTH * depth)));
}

export function roundLimits({ warmup, iterations }: Settings): { warmUp: RoundLimit; timed: RoundLimit } {
  const exactly = (count: number): RoundLimit => ({ count, minMs: 0, maxMs: Infinity });
  return {
    warmUp: warmup === undefined ? { count: 50, minMs: 0, maxMs: 2000 } : exactly(warmup),
    timed: iterations === undefined ? { count: 100, minMs: 2000, maxMs: 10_000 } : exactly(iterations),
  };
}

export function nameOf(shape: Shape): string {
  const { workload, pageBytes, entries, numjobs, tokens, ranks = 1 } = shape;
  const short = formatBytes(pageBytes).replace(" ", "");
  const isExact = Number.isInteger(Math.log2(pageBytes / Number.parseFloat(short)));
  const page = tokens ? `tokens=${tokens.perPage}` : `page=${isExact ? short : pageBytes}`;
  return `${workload} ${page} entries=${entries} numjobs=${numjobs * ranks}`;
}

export function costOf(shape: Shape, settings: Settings): PlannedStorageCase {
  const { workload, pageBytes, entries, numjobs, pages, tokens } = shape;
  const { warmUp, timed } = roundLimits(settings);
  const isCounted = workload === "rounds" && settings.iterations !== undefined;
  const written = isCounted ? (warmUp.count + timed.count) * depthOf(shape) : Infinity;
  const keys = workload === "store" ? pages : 0;
  const phaseMs = workload === "rounds" ? timed.maxMs : settings.durationMs;
  return {
    name: nameOf(shape),
    workload,
    pageBytes,
    entries,
    numjobs,
    sizeBytes: pages * pageBytes,
    diskBytes: Math.min(pages, Math.max(TEST_PAGES, written)) * pageBytes + keys * RECORD_BYTES,
    memoryBytes: depthOf(shape) * pageBytes + keys * BYTES_PER_KEY + OVERHEAD_BYTES,
    ...(isCounted
      ? { writtenBytes: written * pageBytes }
      : { seconds: ((workload === "mixed" ? 1 : 2) * phaseMs) / 1000 }),
    ...(tokens && { tokensPerPage: tokens.perPage, kvBytes: tokens.kvBytes }),
  };
}
