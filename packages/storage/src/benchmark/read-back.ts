// The read-back test, which runs once for each page size before anything is measured. It writes pages at random
// places, flushes, reads them back and compares every byte.
import { TEST_PAGES } from "./case-spec.js";
import type { Trial } from "./trial.js";

export interface ReadBackOutcome {
  /** The pages that were compared, or 0 if the test was cut short. */
  pages: number;
  /** The speed of the writes and their flush, which tells a slow device from a usual one. */
  writeBytesPerS: number;
}

/**
 * With a finite `limitMs`, the writing starts with one page and doubles the batch until the time is up, so that even
 * a very slow device is not given more than it can finish.
 */
export async function runReadBackTest(trial: Trial, limitMs: number): Promise<ReadBackOutcome> {
  const { writes, client } = trial.backend;
  const wantedPages = Math.min(TEST_PAGES, writes.pageCount);
  let writtenPages = 0;
  let readPages = 0;
  trial.context.announce("test", () => (writtenPages + readPages) / (2 * wantedPages));

  const startMs = performance.now();
  const elapsedMs = (): number => performance.now() - startMs;
  let batchSize = limitMs < Infinity ? 1 : wantedPages;
  while (writtenPages < wantedPages && elapsedMs() < limitMs && !trial.isStopped) {
    const batch = trial.buffers.slice(0, Math.min(batchSize, wantedPages - writtenPages));
    const writing = batch.map((buffer) => {
      trial.fill(buffer, writes.versionOf(writes.writeCount++));
      return trial.write(buffer);
    });
    await Promise.all(writing);
    writtenPages += batch.length;
    batchSize *= 2;
  }
  if (!trial.isStopped) await client.flush();
  const writeBytesPerS = (1000 * writtenPages * client.pageBytes) / elapsedMs();
  if (!trial.isStopped) await client.dropCache();

  while (readPages < writtenPages && !trial.isStopped) {
    const batch = trial.buffers.slice(0, writtenPages - readPages);
    await Promise.all(batch.map((buffer, i) => trial.read(buffer, writes.versionOf(readPages + i))));
    readPages += batch.length;
  }
  await trial.finishPendingWork();
  return { pages: trial.isStopped ? 0 : readPages, writeBytesPerS };
}
