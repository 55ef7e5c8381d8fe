import type { Lane } from "./lane.js";
import { TEST_PAGES } from "./shape.js";
import type { Trial } from "./trial.js";

export interface Tested {
  pages: number;
  /** Of the writing, which tells a slow device from a usual one. */
  bytesPerS: number;
}

/**
 * Writes random pages, flushes, reads them back and compares every byte. With a time limit, it starts with one page
 * and doubles the batch, so that even a very slow device is not given more than it can finish.
 */
export async function runCompareTest(trial: Trial, limitMs: number): Promise<Tested> {
  const { ledger, client } = trial.medium;
  const wanted = Math.min(TEST_PAGES, ledger.pages);
  let moved = 0;
  trial.context.announce("test", () => moved / (2 * wanted));
  const batch = async (size: number, left: number, step: (lane: Lane) => Promise<unknown>): Promise<void> => {
    const lanes = trial.lanes.slice(0, Math.min(size, left));
    await Promise.all(lanes.map(step));
    moved += lanes.length;
  };

  const startedAt = performance.now();
  const elapsedMs = (): number => performance.now() - startedAt;
  for (
    let size = limitMs < Infinity ? 1 : wanted;
    moved < wanted && elapsedMs() < limitMs && !trial.stopped;
    size *= 2
  ) {
    await batch(size, wanted - moved, async (lane) => {
      trial.fill(lane, ledger.stampOf(ledger.written++));
      await trial.write(lane);
    });
  }
  if (!trial.stopped) await client.flush();
  const bytesPerS = (1000 * moved * client.pageBytes) / elapsedMs();
  if (!trial.stopped) await client.dropCache();

  let compared = 0;
  while (compared < ledger.written && !trial.stopped) {
    await batch(wanted, ledger.written - compared, (lane) => trial.read(lane, ledger.stampOf(compared++)));
  }
  await trial.idle();
  return { pages: trial.stopped ? 0 : compared, bytesPerS };
}
