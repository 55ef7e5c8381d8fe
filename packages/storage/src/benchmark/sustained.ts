// The sustained, mixed and store workloads. Each is a closed loop: every buffer starts its next page as soon as its
// last is done, until the time is up. The loop is written with callbacks, because with promises it would itself set
// the rate of 4 KiB pages.
import { streamKey, uniformAt } from "@llmkit/core";
import type { Direction } from "../engines/engine.js";
import { BusyPages } from "./busy-pages.js";
import type { PageBuffer } from "./page-buffer.js";
import type { StorageSettings } from "./settings.js";
import type { Trial } from "./trial.js";
import type { StorageProgress } from "./types.js";
import { warmUpMsFor } from "./warm-up-time.js";
import { type LoopOutcome, type WorkingSet, warmUpAndChooseSet } from "./working-set.js";

/** Picks the next request. It gives the number of an earlier write to read that back, or undefined to write. */
type RequestPicker = (busyPages: BusyPages) => number | undefined;

/** What all the buffers of one closed loop share. */
interface ClosedLoop {
  trial: Trial;
  busyPages: BusyPages;
  pickRequest: RequestPicker;
}

/**
 * Writes, flushes, and then reads. The oldest page is read first, since the device is least likely to have it
 * cached.
 */
export async function runSustained(trial: Trial, settings: StorageSettings): Promise<void> {
  const { writes, readableWrites } = trial.backend;
  const alwaysWrite: RequestPicker = () => undefined;
  await warmUpAndTime(trial, "write", settings, alwaysWrite);
  await trial.flush();

  const oldestWrite = writes.writeCount - readableWrites;
  let readCount = 0;
  await warmUpAndTime(trial, "read", settings, () => oldestWrite + (readCount++ % readableWrites));
}

/** Each request is a read of a random page that is at rest, or else the next write. */
export async function runMixed(trial: Trial, settings: StorageSettings): Promise<void> {
  const { writes, readableWrites } = trial.backend;
  const directionStream = streamKey(settings.seed, 0, 0);
  const ageStream = streamKey(settings.seed, 0, 1);
  let directionDraws = 0;
  let ageDraws = 0;
  await warmUpAndTime(trial, "mixed", settings, (busyPages) => {
    const isRead = 100 * uniformAt(directionStream, directionDraws++) < settings.readPercent;
    if (!isRead) return undefined;
    while (true) {
      const age = Math.floor(readableWrites * uniformAt(ageStream, ageDraws++));
      const write = writes.writeCount - 1 - age;
      if (!busyPages.has(write % writes.pageCount)) return write;
    }
  });
  if (settings.readPercent < 100) await trial.flush();
}

async function warmUpAndTime(
  trial: Trial,
  phaseName: "write" | "read" | "mixed",
  { durationMs, warmup }: StorageSettings,
  pickRequest: RequestPicker,
): Promise<void> {
  const loop = { trial, busyPages: new BusyPages(), pickRequest };
  await trial.barrier("warm-up");
  let set = { bufferCount: trial.buffers.length, evicts: false };
  if (warmup === undefined) {
    set = await warmUpFor(loop, warmUpMsFor(durationMs), phaseName !== "write");
  } else {
    await runClosedLoop(loop, set, { maxPages: warmup * trial.backend.client.info.depth }, "warm-up");
  }
  await trial.timed(async () => {
    await runClosedLoop(loop, set, { maxMs: durationMs }, phaseName);
  });
}

function warmUpFor(loop: ClosedLoop, warmUpMs: number, hasReads: boolean): Promise<WorkingSet> {
  const { trial } = loop;
  const { info, pageBytes } = trial.backend.client;
  const shape = { depth: info.depth, pageBytes, bufferCount: trial.buffers.length, hasReads };
  const startMs = performance.now();
  if (!trial.isStopped) trial.context.announce("warm-up", () => (performance.now() - startMs) / warmUpMs);
  return warmUpAndChooseSet(shape, warmUpMs, (set, maxMs) => runClosedLoop(loop, set, { maxMs }));
}

/**
 * Starts requests until either limit is reached, and waits for them. However short the time, it starts one.
 * Given a phase's name, it reports its progress.
 */
async function runClosedLoop(
  loop: ClosedLoop,
  { bufferCount, evicts }: WorkingSet,
  { maxMs = Infinity, maxPages = Infinity }: { maxMs?: number; maxPages?: number },
  phaseName?: StorageProgress["phase"],
): Promise<LoopOutcome> {
  const { trial } = loop;
  if (trial.isStopped || maxPages === 0) return { pages: 0, elapsedMs: 0 };
  const startMs = performance.now();
  let startedPages = 0;
  const shareDone = (): number => Math.max(startedPages / maxPages, (performance.now() - startMs) / maxMs);
  const admitRequest = (): boolean => {
    if (trial.isStopped || (startedPages > 0 && shareDone() >= 1)) return false;
    startedPages++;
    return true;
  };
  if (phaseName) trial.context.announce(phaseName, shareDone);
  trial.backend.writes.contents.evictsVerifiedPages = evicts;
  const buffers = trial.buffers.slice(0, bufferCount);
  await Promise.all(buffers.map((buffer) => keepBufferBusy(loop, buffer, admitRequest)));
  return { pages: startedPages, elapsedMs: performance.now() - startMs };
}

/** Sends one request after another through this buffer, until `admitRequest` refuses. */
function keepBufferBusy(
  { trial, busyPages, pickRequest }: ClosedLoop,
  buffer: PageBuffer,
  admitRequest: () => boolean,
): Promise<void> {
  const { writes } = trial.backend;
  return new Promise((resolve) => {
    let position = 0;
    let direction: Direction = "read";

    const prepareRequest = (): void => {
      if (!admitRequest()) {
        resolve();
        return;
      }
      const writeToRead = pickRequest(busyPages);
      const write = writeToRead ?? writes.writeCount++;
      direction = writeToRead === undefined ? "write" : "read";
      position = write % writes.pageCount;
      const waitForPage = busyPages.acquire(position);
      buffer.pendingWork = undefined;
      if (direction === "write") trial.fill(buffer, writes.versionOf(write));
      else trial.expect(buffer, writes.versionOf(write));
      if (waitForPage || buffer.pendingWork) {
        Promise.all([waitForPage, buffer.pendingWork]).then(startRequest);
      } else {
        startRequest();
      }
    };
    const startRequest = (): void => trial.start(buffer, direction, onRequestDone);
    const onRequestDone = (): void => {
      busyPages.release(position);
      if (buffer.pendingWork) buffer.pendingWork.then(prepareRequest);
      else prepareRequest();
    };

    prepareRequest();
  });
}
