import { setImmediate } from "node:timers/promises";
import type { FileClient } from "../client/client.js";
import { openFileClient } from "../client/open.js";
import { explain } from "../explain.js";
import { MIB, roundUp } from "../limits.js";
import { openKeyedStore } from "../store/open.js";
import { runCompareTest, type Tested } from "./compare-test.js";
import { Ledger } from "./ledger.js";
import { fileMedium, type Medium, storeMedium } from "./medium.js";
import { fillFile, fillStore } from "./prefill.js";
import { runRounds } from "./rounds.js";
import type { Scratch } from "./scratch.js";
import type { Settings } from "./settings.js";
import { costOf, depthOf, lanesOf, roundLimits, type Shape } from "./shape.js";
import { runMixed, runSustained } from "./sustained.js";
import { Trial, type TrialContext } from "./trial.js";

const TEST_BATCH = 32;
const TEST_LIMIT_MS = 2000;
const FILL_DEPTH = 8;

/** Sets up a file, a client and buffers for each trial, runs it, and takes them down. */
export class Bench {
  // A file that is full of known pages serves every case with the same pages.
  #filled?: { path: string; ledger: Ledger; pageBytes: number };

  constructor(
    private readonly settings: Settings,
    private readonly scratch: Scratch,
  ) {}

  async test(shape: Shape, context: TrialContext): Promise<Tested & { trial: Trial }> {
    const entries = Math.min(TEST_BATCH, depthOf(shape));
    const client = await this.#open(await this.#renew("file"), shape, { entries, numjobs: 1 });
    const medium = fileMedium(client, new Ledger(shape.pages, this.settings.seed));
    let tested = { pages: 0, bytesPerS: Infinity };
    const trial = await this.#try(medium, entries, 100, context, async (trial) => {
      tested = await runCompareTest(trial, this.settings.iterations === undefined ? TEST_LIMIT_MS : Infinity);
    });
    return { ...tested, trial };
  }

  async measure(shape: Shape, context: TrialContext): Promise<Trial> {
    const { settings } = this;
    const run = (medium: Medium, work: (trial: Trial) => Promise<void>): Promise<Trial> =>
      this.#try(medium, lanesOf(shape), settings.verifyPercent, context, async (trial) => {
        await work(trial);
        // Removing or filling a file would disturb a rank that is still measuring.
        await trial.barrier("end");
      });
    const { pageBytes, entries, numjobs } = shape;
    const { sizeBytes, diskBytes } = costOf(shape, settings);
    const ledger = new Ledger(shape.pages, settings.seed);

    if (shape.workload === "rounds") {
      const client = await this.#open(await this.#renew("file"), shape, {
        preallocate: diskBytes >= sizeBytes,
      });
      return run(fileMedium(client, ledger), (trial) =>
        runRounds(trial, depthOf(shape), roundLimits(settings)),
      );
    }
    if (shape.workload === "store") {
      const path = await this.#renew("folder");
      const options = { ...settings, path, sizeBytes, pageBytes, entries, numjobs };
      const store = await openKeyedStore({ ...options, dtype: "test", preallocate: true });
      return run(storeMedium(store, ledger, lanesOf(shape)), async (trial) => {
        await fillStore(store, trial);
        await runSustained(trial, settings);
      });
    }
    if (this.#filled?.pageBytes !== pageBytes || this.#filled.ledger.pages !== shape.pages) {
      this.#filled = { path: await this.#fill(shape, ledger, context), ledger, pageBytes };
    }
    const medium = fileMedium(await this.#open(this.#filled.path, shape), this.#filled.ledger);
    return run(medium, (trial) => (shape.workload === "mixed" ? runMixed : runSustained)(trial, settings));
  }

  async #fill(shape: Shape, ledger: Ledger, context: TrialContext): Promise<string> {
    const path = await this.#renew("file");
    const pageBytes = roundUp(MIB, shape.pageBytes);
    const entries = Math.min(FILL_DEPTH, pageBytes === shape.pageBytes ? lanesOf(shape) : Infinity);
    const client = await this.#open(path, shape, { pageBytes, entries, numjobs: 1, preallocate: true });
    await fillFile(client, ledger, shape.pageBytes, context).finally(() => client.close());
    return path;
  }

  /** A failure ends the trial, and is kept with what it measured. */
  async #try(
    medium: Medium,
    laneCount: number,
    verifyPercent: number,
    context: TrialContext,
    work: (trial: Trial) => Promise<void>,
  ): Promise<Trial> {
    await collectGarbage();
    const buffers = await medium.client.allocatePages(laneCount).catch(async (error) => {
      await medium.close();
      throw error;
    });

    const trial = new Trial(medium, buffers, verifyPercent, context);
    const keep = (error: unknown): void => {
      if (!context.signal.aborted) trial.faults.error ??= explain(`use ${medium.client.path}`, error);
    };
    await work(trial).catch(keep);
    await medium.close().catch(keep);
    trial.lanes.length = 0;
    return trial;
  }

  async #open(path: string, shape: Shape, changes: object = {}): Promise<FileClient> {
    await collectGarbage();
    const { pageBytes, entries, numjobs } = shape;
    const sizeBytes = shape.pages * pageBytes;
    return openFileClient({
      ...this.settings,
      path,
      sizeBytes,
      pageBytes,
      entries,
      numjobs,
      overwrite: true,
      ...changes,
    });
  }

  #renew(kind: "file" | "folder"): Promise<string> {
    this.#filled = undefined;
    return this.scratch.renew(kind);
  }
}

/** Frees the last trial's buffers before the next allocates. Their finalisers run a turn after each collection. */
async function collectGarbage(): Promise<void> {
  for (let pass = 0; pass < 2; pass++) {
    await setImmediate();
    globalThis.gc?.();
  }
  await setImmediate();
}
