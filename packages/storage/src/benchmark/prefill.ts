// Fills a file or a store before the timing starts. Every timed write then replaces a page, as it would in a cache
// that is full, and any page can be read.
import { setImmediate } from "node:timers/promises";
import type { FileClient } from "../client/client.js";
import type { KeyedStore } from "../store/store.js";
import type { Trial, TrialContext } from "./trial.js";
import { keyOf, type WriteSequence } from "./write-sequence.js";

/** Refreshing a key does no I/O, so the loop must yield now and then for an abort to be seen. */
const REFRESHES_PER_YIELD = 4096;

/** Neighbouring pages that go in one write. */
interface PageRun {
  first: number;
  count: number;
}

/** Writes the file from start to end. The client's page size is a multiple of `pageBytes`, the case's. */
export async function fillFile(
  client: FileClient,
  writes: WriteSequence,
  pageBytes: number,
  context: TrialContext,
): Promise<void> {
  const buffers = await client.allocatePages(client.info.depth);
  const pagesPerRun = client.pageBytes / pageBytes;
  await writeEveryPage(writes, pagesPerRun, buffers, context, async (buffer, { first, count }) => {
    const filling = Array.from({ length: count }, (_, i) => {
      const page = buffer.subarray(i * pageBytes, (i + 1) * pageBytes);
      return writes.contents.fill(page, { page: first + i, generation: 1 });
    });
    await Promise.all(filling);
    const { error } = await client.transfer(
      "write",
      first * pageBytes,
      buffer.subarray(0, count * pageBytes),
    );
    return error;
  });
  await client.flush();
}

/** Writes every page in order, through the trial's own backend. */
export async function fillPageByPage(trial: Trial): Promise<void> {
  await writeEveryPage(trial.backend.writes, 1, trial.buffers, trial.context, async (buffer, { first }) => {
    trial.fill(buffer, { page: first, generation: 1 });
    await trial.write(buffer);
    return trial.faults.error;
  });
}

/**
 * Fills the store's slots in order, and then refreshes the keys in the shuffled order of the writes. Evictions then
 * scatter over the file, as they do in a store that has been in use for long.
 */
export async function fillStore(store: KeyedStore, trial: Trial): Promise<void> {
  const { writes } = trial.backend;
  await fillPageByPage(trial);
  for (let write = 0; write < writes.pageCount; write++) {
    if (write % REFRESHES_PER_YIELD === 0) await setImmediate(undefined, { signal: trial.context.signal });
    // Setting a key that is there refreshes it, and writes nothing.
    await store.batchSet([keyOf(writes.versionOf(write))], [trial.buffers[0].data]);
  }
  await store.flush();
}

/** Each buffer takes the next run of pages as soon as it has written its last. The first error stops them all. */
async function writeEveryPage<Memory>(
  writes: WriteSequence,
  pagesPerRun: number,
  buffers: Memory[],
  { signal, announce }: TrialContext,
  writeRun: (buffer: Memory, run: PageRun) => Promise<Error | undefined>,
): Promise<void> {
  let nextPage = 0;
  let error: Error | undefined;
  announce("fill", () => nextPage / writes.pageCount);
  const writers = buffers.map(async (buffer) => {
    while (nextPage < writes.pageCount && !error && !signal.aborted) {
      const run = { first: nextPage, count: Math.min(pagesPerRun, writes.pageCount - nextPage) };
      nextPage += run.count;
      error = (await writeRun(buffer, run)) ?? error;
    }
  });
  await Promise.all(writers);
  if (error) throw error;
  signal.throwIfAborted();
  // Every page now holds its first generation, as it would after one pass of the shuffled order.
  writes.writeCount = writes.pageCount;
}
