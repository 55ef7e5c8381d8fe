// Untimed, so that every timed write replaces a page, as in a cache that is full, and any page can be read.
import { setImmediate } from "node:timers/promises";
import type { FileClient } from "../client/client.js";
import type { KeyedStore } from "../store/store.js";
import type { Ledger } from "./ledger.js";
import { keyOf } from "./medium.js";
import type { Trial, TrialContext } from "./trial.js";

/** In the order of the file. The client's pages are each a run of the ledger's. */
export async function fillFile(
  client: FileClient,
  ledger: Ledger,
  pageBytes: number,
  context: TrialContext,
): Promise<void> {
  const buffers = await client.allocatePages(client.info.depth);
  await inRuns(ledger, client.pageBytes / pageBytes, buffers, context, async (buffer, first, count) => {
    const parts = Array.from({ length: count }, (_, i) =>
      buffer.subarray(i * pageBytes, (i + 1) * pageBytes),
    );
    await Promise.all(parts.map((part, i) => ledger.contents.fill(part, { page: first + i, generation: 1 })));
    return (await client.transfer("write", first * pageBytes, buffer.subarray(0, count * pageBytes))).error;
  });
  await client.flush();
}

/** Slots fill in order. The keys are then used in the ledger's order, so evictions scatter, as they come to in use. */
export async function fillStore(store: KeyedStore, trial: Trial): Promise<void> {
  const { ledger } = trial.medium;
  await inRuns(ledger, 1, trial.lanes, trial.context, async (lane, page) => {
    trial.fill(lane, { page, generation: 1 });
    await trial.write(lane);
    return trial.faults.error;
  });
  // Setting a key that is there writes nothing.
  for (let write = 0; write < ledger.pages; write++) {
    if (write % 4096 === 0) await setImmediate(undefined, { signal: trial.context.signal });
    await store.batchSet([keyOf(ledger.stampOf(write))], [trial.lanes[0].buffer]);
  }
  await store.flush();
}

async function inRuns<Worker>(
  ledger: Ledger,
  runLength: number,
  workers: Worker[],
  { signal, announce }: TrialContext,
  write: (worker: Worker, first: number, count: number) => Promise<Error | undefined>,
): Promise<void> {
  let next = 0;
  let error: Error | undefined;
  announce("fill", () => next / ledger.pages);
  await Promise.all(
    workers.map(async (worker) => {
      while (next < ledger.pages && !error && !signal.aborted) {
        const [first, count] = [next, Math.min(runLength, ledger.pages - next)];
        next += count;
        error = (await write(worker, first, count)) ?? error;
      }
    }),
  );
  if (error) throw error;
  signal.throwIfAborted();
  ledger.written = ledger.pages;
}
