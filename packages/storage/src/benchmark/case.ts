import { buildCase, type Case, type Measurement, type Warning } from "@llmkit/results";
import type { Target } from "../client/target.js";
import type { IoInfo } from "../client/types.js";
import { StorageError } from "../error.js";
import { bypassedPageCache, measurementOf, storageMetrics } from "./metrics.js";
import type { Settings } from "./settings.js";
import { nameOf, type Shape } from "./shape.js";
import { hidesDevice } from "./share.js";
import type { Faults, Trial } from "./trial.js";
import { caseWarnings, cpuLimit } from "./warnings.js";

/** Collects a case's trials. It keeps their figures only, so that their files and buffers can go. */
export class CaseRecord {
  readonly #measurements: Measurement[] = [];
  readonly #faults: Faults[] = [];
  readonly #cpuLimits: string[] = [];
  #info?: IoInfo;
  #bypassed = true;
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
    const onDisk = this.target.device !== undefined || hidesDevice(this.target);
    const bypassed = bypassedPageCache(trial, onDisk);
    this.#bypassed &&= bypassed;
    this.#info = trial.medium.client.info;
    this.#measurements.push(measurementOf(trial, this.shape, bypassed));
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
    const built = buildCase({
      name: nameOf(shape),
      source: "measured",
      params: this.params,
      settings: {
        engine,
        direct: bypassesPageCache,
        pageCacheBypassed: this.#bypassed,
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
      measurements: this.#measurements,
      plannedRepeats: settings.repeat,
    });
    const failures = this.#failures();
    if (failures.length > 0) built.case.failures = failures;
    built.warnings.unshift(...this.#info.warnings, ...caseWarnings(built.case, shape, this.#cpuLimits));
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
