import { setImmediate } from "node:timers/promises";
import { MIB } from "@llmkit/core";
import { openFileClient } from "../client/open.js";
import { roundUp } from "../round-up.js";
import { openKeyedStore } from "../store/open.js";
import { toStorageError } from "../system-errors.js";
import { type PageBackend, storeBackend } from "./backend.js";
import { bufferCountOf, type CaseSpec, costOf, depthOf, roundLimitsOf } from "./case-spec.js";
import { type BackendRequest, clientOptionsFor, openBackend } from "./open-backend.js";
import type { RunPlan } from "./plan.js";
import { fillFile, fillPageByPage, fillStore } from "./prefill.js";
import { type ReadBackOutcome, runReadBackTest } from "./read-back.js";
import { runRounds } from "./rounds.js";
import type { Scratch } from "./scratch.js";
import { type StorageSettings, usesFolder } from "./settings.js";
import { runMixed, runSustained } from "./sustained.js";
import type { TraceSchedule } from "./trace/schedule.js";
import { runTrace, type TraceOutcome } from "./trace/workload.js";
import { Trial, type TrialContext } from "./trial.js";
import { WriteSequence } from "./write-sequence.js";

const MAX_TEST_DEPTH = 32;
/** The read-back test stops writing after this long, unless the user has fixed the number of rounds. */
const TEST_LIMIT_MS = 2000;
const MAX_FILL_DEPTH = 8;
/** Small pages are joined into writes of at least this size, so that filling a file is quick. */
const MIN_FILL_WRITE_BYTES = MIB;

/** A file or folder in which every page has known content. */
interface FilledFile {
  path: string;
  pageBytes: number;
  writes: WriteSequence;
}

interface TrialSetup {
  backend: PageBackend;
  bufferCount: number;
  verifyPercent: number;
  context: TrialContext;
}

/** Sets up the file, the client and the buffers for each trial, runs its workload, and takes them down again. */
export class TrialRunner {
  /** Filling takes long, so one filled file serves every following case with the same pages. */
  #filled?: FilledFile;

  constructor(
    private readonly settings: StorageSettings,
    private readonly plan: RunPlan,
    private readonly scratch: Scratch,
  ) {}

  /** Runs the read-back test for a case's page size. */
  async test(spec: CaseSpec, context: TrialContext): Promise<ReadBackOutcome & { trial: Trial }> {
    const depth = Math.min(MAX_TEST_DEPTH, depthOf(spec));
    const backend = await this.#openBackend({
      path: await this.#renewScratch(),
      spec: { ...spec, workload: "rounds", entries: depth, numjobs: 1 },
      writes: this.#newWriteSequence(spec),
    });
    const limitMs = this.settings.iterations === undefined ? TEST_LIMIT_MS : Infinity;
    let outcome: ReadBackOutcome = { pages: 0, writeBytesPerS: Infinity };
    const trial = await runTrial(
      { backend, bufferCount: depth, verifyPercent: 100, context },
      async (trial) => {
        outcome = await runReadBackTest(trial, limitMs);
      },
    );
    return { ...outcome, trial };
  }

  /** Runs one repeat of a case. */
  async measure(
    spec: CaseSpec,
    context: TrialContext,
  ): Promise<{ trial: Trial; traceOutcome?: TraceOutcome }> {
    let traceOutcome: TraceOutcome | undefined;
    const trial = await this.#runWorkload(spec, context, (outcome) => {
      traceOutcome = outcome;
    });
    return { trial, traceOutcome };
  }

  async #runWorkload(
    spec: CaseSpec,
    context: TrialContext,
    onTraceOutcome: (outcome?: TraceOutcome) => void,
  ): Promise<Trial> {
    const { settings } = this;
    switch (spec.workload) {
      case "rounds": {
        const backend = await this.#openEmptyFile(spec);
        const limits = roundLimitsOf(settings);
        return this.#runRepeat(spec, backend, context, (trial) => runRounds(trial, depthOf(spec), limits));
      }
      case "sustained": {
        const backend = await this.#openFilledFile(spec, context);
        return this.#runRepeat(spec, backend, context, (trial) => runSustained(trial, settings));
      }
      case "mixed": {
        const backend = await this.#openFilledFile(spec, context);
        return this.#runRepeat(spec, backend, context, (trial) => runMixed(trial, settings));
      }
      case "trace": {
        const backend = await this.#openFilledFile(spec, context);
        // A replay ends with writes that it had prepared and never made, so the next repeat must fill afresh.
        this.#filled = undefined;
        return this.#runRepeat(spec, backend, context, async (trial) => {
          onTraceOutcome(await runTrace(trial, this.plan.schedule as TraceSchedule, spec, settings));
        });
      }
      case "store": {
        const path = await this.#renewScratch("folder");
        const store = await openKeyedStore({
          ...clientOptionsFor(path, spec, settings),
          dtype: "test",
          checksums: settings.checksums,
          preallocate: true,
        });
        const backend = storeBackend(store, this.#newWriteSequence(spec), bufferCountOf(spec));
        return this.#runRepeat(spec, backend, context, async (trial) => {
          await fillStore(store, trial);
          await runSustained(trial, settings);
        });
      }
    }
  }

  #runRepeat(
    spec: CaseSpec,
    backend: PageBackend,
    context: TrialContext,
    workload: (trial: Trial) => Promise<void>,
  ): Promise<Trial> {
    const { verifyPercent } = this.settings;
    return runTrial({ backend, bufferCount: bufferCountOf(spec), verifyPercent, context }, async (trial) => {
      await workload(trial);
      // Removing or filling a file would disturb a rank that is still measuring.
      await trial.barrier("end");
      // The next repeat's backend does not know which of a folder's files this one left in the page cache.
      if (this.settings.layout === "files") await trial.emptyPageCache();
    });
  }

  async #openEmptyFile(spec: CaseSpec): Promise<PageBackend> {
    const { sizeBytes, diskBytes } = costOf(spec, this.settings);
    const path = await this.#renewScratch();
    // A file that the rounds will not fill stays sparse, since the disk may have no room for all of it.
    const preallocate = diskBytes >= sizeBytes;
    return this.#openBackend({ path, spec, writes: this.#newWriteSequence(spec), preallocate });
  }

  async #openFilledFile(spec: CaseSpec, context: TrialContext): Promise<PageBackend> {
    if (this.#filled?.pageBytes !== spec.pageBytes || this.#filled.writes.pageCount !== spec.pages) {
      const filling = usesFolder(this.settings)
        ? this.#fillNewFolder(spec, context)
        : this.#fillNewFile(spec, context);
      this.#filled = await filling;
    }
    const { path, writes } = this.#filled;
    return this.#openBackend({ path, spec, writes });
  }

  async #fillNewFile(spec: CaseSpec, context: TrialContext): Promise<FilledFile> {
    const path = await this.#renewScratch("file");
    const writes = this.#newWriteSequence(spec);
    const writeBytes = roundUp(MIN_FILL_WRITE_BYTES, spec.pageBytes);
    // With large pages, the filling must take no more memory than the plan allows for the case itself.
    const hasLargePages = writeBytes === spec.pageBytes;
    const entries = hasLargePages ? Math.min(MAX_FILL_DEPTH, bufferCountOf(spec)) : MAX_FILL_DEPTH;
    await collectGarbage();
    const client = await openFileClient({
      ...clientOptionsFor(path, spec, this.settings),
      overwrite: true,
      pageBytes: writeBytes,
      entries,
      numjobs: 1,
      preallocate: true,
    });
    await fillFile(client, writes, spec.pageBytes, context).finally(() => client.close());
    return { path, pageBytes: spec.pageBytes, writes };
  }

  async #fillNewFolder(spec: CaseSpec, context: TrialContext): Promise<FilledFile> {
    const path = await this.#renewScratch("folder");
    const writes = this.#newWriteSequence(spec);
    const bufferCount = Math.min(MAX_FILL_DEPTH, bufferCountOf(spec));
    const fillSpec: CaseSpec = { ...spec, workload: "rounds", entries: bufferCount, numjobs: 1 };
    const backend = await this.#openBackend({ path, spec: fillSpec, writes, preallocate: true });
    const { faults } = await runTrial({ backend, bufferCount, verifyPercent: 0, context }, async (trial) => {
      await fillPageByPage(trial);
      await backend.flush();
      await trial.emptyPageCache();
    });
    if (faults.error) throw faults.error;
    context.signal.throwIfAborted();
    return { path, pageBytes: spec.pageBytes, writes };
  }

  async #openBackend(request: BackendRequest): Promise<PageBackend> {
    await collectGarbage();
    return openBackend(request, this.settings, this.plan.target);
  }

  #newWriteSequence({ pages }: CaseSpec): WriteSequence {
    return new WriteSequence(pages, this.settings.seed);
  }

  #renewScratch(kind: "file" | "folder" = usesFolder(this.settings) ? "folder" : "file"): Promise<string> {
    this.#filled = undefined;
    return this.scratch.renew(kind);
  }
}

/** Runs `work` and closes the backend. A failure ends the trial, and is kept in it beside what it had measured. */
async function runTrial(
  { backend, bufferCount, verifyPercent, context }: TrialSetup,
  work: (trial: Trial) => Promise<void>,
): Promise<Trial> {
  await collectGarbage();
  const pages = await backend.client.allocatePages(bufferCount).catch(async (error) => {
    await backend.close();
    throw error;
  });

  const trial = new Trial(backend, pages, verifyPercent, context);
  const keepError = (error: unknown): void => {
    if (!context.signal.aborted) trial.faults.error ??= toStorageError(`use ${backend.client.path}`, error);
  };
  await work(trial).catch(keepError);
  await backend.close().catch(keepError);
  // The trial is kept for its figures, and must not keep its memory alive.
  trial.buffers.length = 0;
  return trial;
}

/** Frees the last trial's buffers before the next allocates. Their finalisers run a turn after each collection. */
async function collectGarbage(): Promise<void> {
  for (let pass = 0; pass < 2; pass++) {
    await setImmediate();
    globalThis.gc?.();
  }
  await setImmediate();
}
