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

/** The default warm-up lasts a tenth of the duration, up to this. */
const MAX_WARMUP_MS = 1000;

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
  const warmUpLimit =
    warmup === undefined
      ? { maxMs: Math.min(MAX_WARMUP_MS, durationMs / 10) }
      : { maxPages: warmup * trial.backend.client.info.depth };
  await trial.barrier("warm-up");
  await runClosedLoop(loop, "warm-up", warmUpLimit);
  await trial.timed(() => runClosedLoop(loop, phaseName, { maxMs: durationMs }));
}

/** Starts requests until either limit is reached, and waits for them. However short the time, it starts one. */
async function runClosedLoop(
  loop: ClosedLoop,
  phaseName: StorageProgress["phase"],
  { maxMs = Infinity, maxPages = Infinity }: { maxMs?: number; maxPages?: number },
): Promise<void> {
  const { trial } = loop;
  if (trial.isStopped || maxPages === 0) return;
  const startMs = performance.now();
  let startedPages = 0;
  const shareDone = (): number => Math.max(startedPages / maxPages, (performance.now() - startMs) / maxMs);
  const admitRequest = (): boolean => {
    if (trial.isStopped || (startedPages > 0 && shareDone() >= 1)) return false;
    startedPages++;
    return true;
  };
  trial.context.announce(phaseName, shareDone);
  await Promise.all(trial.buffers.map((buffer) => keepBufferBusy(loop, buffer, admitRequest)));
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
