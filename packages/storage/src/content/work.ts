// Fills, verifies and checksums whole pages. A large page goes to the addon's threads, and the result is a promise.
// A small page, or any page without the addon, is done on this thread, and the result is a plain value.
import { crc32 } from "node:zlib";
import { KIB } from "@llmkit/core";
import { usableCpus } from "@llmkit/system";
import { type Addon, findAddon, type Op, ops } from "../engines/addon.js";
import { NativeQueue, regions } from "../engines/native-queue.js";
import { fillPattern, firstDifference } from "./pattern.js";

// Up to this size, handing a page to another thread costs more than the work.
const INLINE_BYTES = 128 * KIB;
const MAX_THREADS = 32;

interface ThreadPool {
  queue: NativeQueue;
  isReady: boolean;
}

let pool: ThreadPool | undefined;

function run(addon: Addon, op: Op, page: Uint8Array, low = 0, high = 0): number | Promise<number> {
  if (page.length > INLINE_BYTES && regions.has(page.buffer)) {
    pool ??= startPool(addon);
    const { queue, isReady } = pool;
    if (isReady) return new Promise((resolve) => queue.add(op, page, low, high, resolve));
  }
  return addon.work(op, page, low, high);
}

/** Until the threads are up, and if they cannot start, the work is done on the calling thread. */
function startPool(addon: Addon): ThreadPool {
  const started = { queue: new NativeQueue(addon), isReady: false };
  // One CPU is left for the threads that keep the device busy.
  const jobs = Math.max(1, Math.min(MAX_THREADS, usableCpus() - 1));
  started.queue.start({ kind: "content", jobs }).then(
    () => {
      started.isReady = true;
    },
    () => started.queue.stop(),
  );
  return started;
}

export function fill(page: Uint8Array, low: number, high: number): unknown | Promise<unknown> {
  const { addon } = findAddon();
  return addon ? run(addon, ops.fill, page, low, high) : fillPattern(page, low, high);
}

/** Gives 1 if the page holds the key's pattern, else 0. With `evicts`, the page then leaves the CPU's cache. */
export function verify(
  page: Uint8Array,
  low: number,
  high: number,
  evicts = false,
): number | Promise<number> {
  const { addon } = findAddon();
  const op = evicts ? ops.verifyAndEvict : ops.verify;
  return addon ? run(addon, op, page, low, high) : Number(firstDifference(page, low, high) < 0);
}

export function checksum(page: Uint8Array): number | Promise<number> {
  const { addon } = findAddon();
  return addon?.hasChecksum() ? run(addon, ops.checksum, page) : crc32(page);
}
