import { access, constants } from "node:fs/promises";
import { dirname } from "node:path";
import { formatBytes } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { availableMemory } from "@llmkit/system";
import {
  checkAligned,
  checkFits,
  checkOverwrite,
  checkSpace,
  spaceFor,
  type Target,
  withoutDirect,
} from "../client/target.js";
import { attempt } from "../deadline.js";
import { enginesFor } from "../engines/choose.js";
import { checkSharedMemory, freeSharedMemory } from "../engines/native.js";
import { badOption, checkMemory, GIB, MIB, OVERHEAD_BYTES } from "../limits.js";
import { slotsIn } from "../store/open.js";
import { modelPages, type PageKind } from "./model-pages.js";
import type { Workload } from "./options.js";
import { depthLists, type Settings } from "./settings.js";
import { costOf, depthOf, lanesOf, pagesPerLane, type Shape } from "./shape.js";
import { ownTarget } from "./share.js";

const DEFAULT_FILE_BYTES = 4 * GIB;
// Keeps the default file quick to fill with small pages.
const DEFAULT_FILE_PAGES = 2 ** 18;
// A page's number is 32 bits of its content's key.
const MAX_PAGES = 2 ** 32;

export interface Plan {
  target: Target;
  /** What the file can take, with the blocks it has. */
  freeBytes: number;
  shapes: Shape[];
  warnings: Warning[];
}

/** What a case may use unasked. */
interface Room {
  fileBytes: number;
  bufferBytes: number;
}

/** Decides every case, and refuses what cannot run, before anything is written. */
export async function plan(settings: Settings, signal?: AbortSignal): Promise<Plan> {
  const { target, sharers } = await ownTarget(settings);
  const freeBytes = Math.floor((await checkPlace(target, settings)) / sharers);
  const usesUsrbio = enginesFor(target.mount?.type, settings.engine)[0] === "usrbio";
  const isDirect = settings.direct !== false && !target.inMemory && !usesUsrbio;
  const { kinds, warnings } =
    settings.model === undefined
      ? { kinds: (settings.pageBytes ?? [16 * MIB]).map((pageBytes) => ({ pageBytes })), warnings: [] }
      : await modelPages(settings.model, settings, isDirect ? target.alignment : 1, signal);

  const memory = Math.max(0, availableMemory() / (settings.rankInfo?.localSize ?? 1) - OVERHEAD_BYTES);
  const room = {
    fileBytes: Math.min(
      target.sizeBytes || freeBytes / 2,
      freeBytes,
      target.inMemory ? memory / 4 : Infinity,
    ),
    bufferBytes: Math.min(memory / 2, usesUsrbio ? (await freeSharedMemory()) / 2 : Infinity),
  };
  const shapes = kinds.flatMap((kind) =>
    settings.workload.flatMap((workload) => shapesOf(kind, workload, settings, room)),
  );
  for (const shape of shapes) {
    if (isDirect) checkAligned(target, shape.pageBytes);
    checkShape(shape, settings, target, freeBytes);
    if (settings.engine === "usrbio") await checkSharedMemory(lanesOf(shape) * shape.pageBytes);
  }
  return { target, freeBytes, shapes, warnings };
}

/** Returns the bytes that the file can take. */
async function checkPlace(target: Target, settings: Settings): Promise<number> {
  const { path, kind } = target;
  checkOverwrite(target, settings.overwrite);
  if (settings.workload.includes("store") && (kind === "file" || kind === "device")) {
    throw badOption("path", "must be a folder for the store workload, which makes several files");
  }
  const place = kind === "new" ? dirname(path) : path;
  await attempt(`write to ${place}`, settings.timeoutMs, access(place, constants.W_OK));
  if (target.inMemory && settings.engine !== "usrbio") withoutDirect(target, settings.direct);
  return kind === "device" ? target.sizeBytes : spaceFor(target, settings.timeoutMs);
}

function shapesOf(kind: PageKind, workload: Workload, settings: Settings, room: Room): Shape[] {
  const { entries: entryList, numjobs: jobList } = depthLists(settings);
  const { sizeBytes, rankInfo } = settings;
  const shapes = jobList.flatMap((numjobs) =>
    entryList.map((entries) => {
      const budget = Math.min(room.bufferBytes, (sizeBytes ?? room.fileBytes) / pagesPerLane[workload]);
      return shrink(
        { ...kind, workload, entries, numjobs, pages: 0, ranks: rankInfo?.size },
        settings,
        budget,
      );
    }),
  );
  // One size for all depths, so that they compare.
  const least = Math.max(...shapes.map((shape) => depthOf(shape) * shape.pageBytes)) * pagesPerLane[workload];
  const usual = Math.min(DEFAULT_FILE_BYTES, DEFAULT_FILE_PAGES * shapes[0].pageBytes);
  const bytes = sizeBytes ?? Math.max(least, Math.min(room.fileBytes, Math.max(usual, 2 * least)));
  return shapes.map((shape) => ({ ...shape, pages: Math.floor(bytes / shape.pageBytes) }));
}

/** Halves the depth, jobs first, until the pages in flight fit `budgetBytes`, unless the user chose any of it. */
export function shrink(given: Shape, settings: Settings, budgetBytes: number): Shape {
  const shape = { ...given };
  const isOver = (): boolean =>
    !settings.entries && !settings.numjobs && depthOf(shape) * shape.pageBytes > budgetBytes;
  while (shape.numjobs > 1 && isOver()) shape.numjobs /= 2;
  while (shape.entries > 1 && isOver()) shape.entries /= 2;
  const pageIsOpen = !settings.pageBytes && !shape.tokens && !shape.pages;
  while (pageIsOpen && shape.pageBytes > MIB / 16 && isOver()) shape.pageBytes /= 2;
  return shape;
}

function checkShape(shape: Shape, settings: Settings, target: Target, freeBytes: number): void {
  const { name, sizeBytes, diskBytes, memoryBytes } = costOf(shape, settings);
  const least = depthOf(shape) * pagesPerLane[shape.workload];
  if (shape.pages < least) {
    throw badOption(
      "sizeBytes",
      `must be at least ${formatBytes(least * shape.pageBytes * (shape.ranks ?? 1))} for ${name}`,
    );
  }
  if (shape.pages > MAX_PAGES) throw badOption("sizeBytes", `must hold at most ${MAX_PAGES} pages`);
  if (shape.workload === "store") slotsIn(sizeBytes, shape.pageBytes);
  if (target.kind === "device") checkFits(target, sizeBytes);
  checkSpace(target, name, diskBytes, freeBytes);
  if (target.inMemory)
    checkMemory(memoryBytes + diskBytes, `the buffers and the file in memory of ${name}`, "sizeBytes");
  else checkMemory(memoryBytes, `the buffers of ${name}`, "entries");
}
