import { buildCase, type Case, type Measurement, type Warning } from "@llmkit/results";
import type { Target } from "../client/target.js";
import type { IoInfo } from "../client/types.js";
import { StorageError } from "../error.js";
import { measurementOf, storageMetrics, withoutReadSpeed } from "./metrics.js";
import { type ReadSource, readSourceOf } from "./read-source.js";
import type { Settings } from "./settings.js";
import { nameOf, type Shape } from "./shape.js";
import type { Faults, Trial } from "./trial.js";
import { cacheWarning, caseWarnings, cpuLimit } from "./warnings.js";

/** A case is as doubtful as the worst of its repeats. */
const WORST_FIRST: ReadSource[] = ["memory", "buffered", "unknown", "storage"];

/** Collects a case's trials. It keeps their figures only, so that their files and buffers can go. */
export class CaseRecord {
  readonly #measurements: Measurement[] = [];
  readonly #faults: Faults[] = [];
  readonly #cpuLimits: string[] = [];
  readonly #readSources = new Set<ReadSource | undefined>();
  #info?: IoInfo;
  #testPages?: number;

  constructor(
    public shape: Shape,
    private readonly settings: Settings,
    private readonly target: Target,
  ) {}

  /** A test that found nothing wrong is no repeat. */
  addTest(trial: Trial, pages: number): void {
    this.#testPages = pages;
    if (trial.faults.corruptPages === 0 && !trial.faults.error) return;
    this.add(trial);
    this.#measurements[0].complete = false;
  }

  add(trial: Trial): void {
    const source = readSourceOf(trial, this.target);
    this.#readSources.add(source);
    this.#info = trial.medium.client.info;
    this.#measurements.push(measurementOf(trial, this.shape, source === "storage"));
    this.#faults.push(trial.faults);
    this.#cpuLimits.push(...trial.phases.flatMap((phase) => cpuLimit(phase) ?? []));
  }

  get params(): Case["params"] {
    const { workload, pageBytes, entries, numjobs, tokens, ranks = 1 } = this.shape;
    const { readPercent, model, promptTokens } = this.settings;
    return {
      workload,
      pageBytes,
      entries,
      numjobs: numjobs * ranks,
      ...(workload === "mixed" && { readPercent }),
      ...(tokens && {
        model,
        tokensPerPage: tokens.perPage,
        kvDtype: tokens.kvDtype,
        tensorParallel: tokens.tensorParallel,
        promptTokens,
      }),
    };
  }

  /** What ends the run. Corruption comes first, since it may be the cause of the rest. */
  get error(): StorageError | undefined {
    const corrupt = this.#faults.reduce((sum, faults) => sum + faults.corruptPages, 0);
    if (corrupt === 0) return this.#faults.find(({ error }) => error)?.error;
    const [first] = this.#faults.flatMap(({ corruptions }) => corruptions);
    return new StorageError(
      "corrupt-page",
      `${corrupt} corrupt ${corrupt === 1 ? "page" : "pages"} in ${this.target.path}; ${first}`,
    );
  }

  /** Undefined while there is nothing to report. */
  build(): { case: Case; warnings: Warning[] } | undefined {
    const { shape, settings } = this;
    const hasFigures = this.#measurements.some(({ values }) => values.completed || values.corrupt_pages);
    if (!this.#info || !hasFigures) return undefined;
    this.#measurements[0].values.test_pages = this.#testPages;
    const { workload, pageBytes, tokens, ranks } = shape;
    const { engine, alignment, bypassesPageCache } = this.#info;
    const source = WORST_FIRST.find((each) => this.#readSources.has(each));
    // Memory's speed is the answer only where the user chose a memory file system, or the page cache.
    const omitsReads = source === "memory" && !this.target.inMemory && settings.direct !== false;
    const built = buildCase({
      name: nameOf(shape),
      source: "measured",
      params: this.params,
      settings: {
        engine,
        direct: bypassesPageCache,
        pageCacheBypassed: source === "storage",
        ...((source ?? "unknown") === "unknown" && { pageCacheChecked: false }),
        alignment,
        sizeBytes: shape.pages * pageBytes,
        verifyPercent: settings.verifyPercent,
        seed: settings.seed,
        ...(workload !== "rounds" && { durationMs: settings.durationMs }),
        ...(workload === "store" && { checksums: settings.checksums ?? true }),
        ...(tokens && { kvBytesPerPage: tokens.kvBytes, promptPages: tokens.promptPages }),
        ...(ranks && { ranks, split: "even" }),
      },
      metrics: storageMetrics,
      measurements: omitsReads ? this.#measurements.map(withoutReadSpeed) : this.#measurements,
      plannedRepeats: settings.repeat,
    });
    const failures = this.#failures();
    if (failures.length > 0) built.case.failures = failures;
    built.warnings.unshift(
      ...this.#info.warnings,
      ...cacheWarning(built.case, source, omitsReads),
      ...caseWarnings(built.case, shape, this.#cpuLimits),
    );
    return built;
  }

  #failures(): NonNullable<Case["failures"]> {
    return this.#faults
      .flatMap(({ corruptPages, corruptions, failedPages, error }) => [
        { cause: "corrupt-page", count: corruptPages, messages: corruptions },
        { cause: error?.code ?? "", count: failedPages, messages: [error?.message ?? ""] },
      ])
      .filter(({ count }) => count > 0);
  }
}
