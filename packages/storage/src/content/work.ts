// Work on a whole page: on native threads if it is large, else at once, in the addon or without it.
import { crc32 } from "node:zlib";
import { usableCpus } from "@llmkit/system";
import { type Addon, findAddon, type Op, ops } from "../engines/addon.js";
import { NativeQueue, regions } from "../engines/native-queue.js";
import { KIB } from "../limits.js";
import { fillPattern, firstDifference } from "./pattern.js";

// Below this, handing a page to another thread costs more than the work.
const INLINE_BYTES = 128 * KIB;
const MAX_THREADS = 32;

let pool: { queue: NativeQueue; ready: boolean } | undefined;

function run(addon: Addon, op: Op, page: Uint8Array, low = 0, high = 0): number | Promise<number> {
  if (page.length > INLINE_BYTES && regions.has(page.buffer)) {
    pool ??= startPool(addon);
    const { queue, ready } = pool;
    if (ready) return new Promise((resolve) => queue.add(op, page, low, high, resolve));
  }
  return addon.work(op, page, low, high);
}

/** Until the threads are up, and if they cannot start, the work is done at once instead. */
function startPool(addon: Addon): NonNullable<typeof pool> {
  const started = { queue: new NativeQueue(addon), ready: false };
  // One CPU is left for the threads that keep the device busy.
  const jobs = Math.max(1, Math.min(MAX_THREADS, usableCpus() - 1));
  started.queue.start({ kind: "content", jobs }).then(
    () => Object.assign(started, { ready: true }),
    () => started.queue.stop(),
  );
  return started;
}

export function fill(page: Uint8Array, low: number, high: number): unknown | Promise<unknown> {
  const { addon } = findAddon();
  return addon ? run(addon, ops.fill, page, low, high) : fillPattern(page, low, high);
}

/** 1 if the page holds the key's pattern, else 0. */
export function verify(page: Uint8Array, low: number, high: number): number | Promise<number> {
  const { addon } = findAddon();
  return addon ? run(addon, ops.verify, page, low, high) : Number(firstDifference(page, low, high) < 0);
}

export function checksum(page: Uint8Array): number | Promise<number> {
  const { addon } = findAddon();
  return addon?.hasChecksum() ? run(addon, ops.checksum, page) : crc32(page);
}
