import { basename } from "node:path";
import { paramsOf, sum } from "@llmkit/core";
import { buildCase, type Case, type Measurement, type Warning } from "@llmkit/results";
import type { PathTarget } from "../client/target.js";
import type { IoInfo } from "../client/types.js";
import { StorageError } from "../error.js";
import { storageOptions } from "../option-table.js";
import { type CaseSpec, nameOf } from "./case-spec.js";
import type { Faults } from "./faults.js";
import { measurementOf, withoutReadSpeed } from "./measurement.js";
import { storageMetrics } from "./metrics.js";
import { tierOf } from "./presets.js";
import { type ReadSource, readSourceOf } from "./read-source.js";
import type { StorageSettings } from "./settings.js";
import { traceMetrics, traceWarnings, withTraceFigures } from "./trace/figures.js";
import type { TraceOutcome } from "./trace/workload.js";
import type { Trial } from "./trial.js";
import { cacheWarnings, caseWarnings, describeCpuLimit } from "./warnings.js";

/** A case is as doubtful as the worst of its repeats. */
const READ_SOURCES_WORST_FIRST: ReadSource[] = ["memory", "buffered", "unknown", "fetched", "storage"];

/** Collects a case's trials, and builds its result. It keeps only their figures, so that their buffers can be freed. */
export class CaseRecord {
  readonly #measurements: Measurement[] = [];
  readonly #faults: Faults[] = [];
  readonly #cpuLimits: string[] = [];
  readonly #readSources = new Set<ReadSource | undefined>();
  readonly #traceOutcomes: TraceOutcome[] = [];
  #info?: IoInfo;
  #testPages?: number;

  constructor(
    /** The depth may still be lowered after the read-back test. */
    public spec: CaseSpec,
    private readonly settings: StorageSettings,
    private readonly target: PathTarget,
  ) {}

  /** Adds the read-back test. It becomes a repeat only if it found a fault, which the result then has to show. */
  addTest(trial: Trial, comparedPages: number): void {
    this.#testPages = comparedPages;
    if (trial.faults.corruptPages === 0 && !trial.faults.error) return;
    this.addRepeat(trial);
    this.#measurements[0].complete = false;
  }

  addRepeat(trial: Trial, traceOutcome?: TraceOutcome): void {
    const readSource = readSourceOf(trial, this.target, this.settings.layout === "files");
    this.#readSources.add(readSource);
    this.#info = trial.backend.client.info;
    const measurement = measurementOf(trial, this.spec, readSource === "storage");
    if (this.#omitsPromptTime) measurement.values.estimated_prompt_load_ms = undefined;
    this.#measurements.push(this.#isTrace ? withTraceFigures(measurement, traceOutcome) : measurement);
    if (traceOutcome) this.#traceOutcomes.push(traceOutcome);
    this.#faults.push(trial.faults);
    for (const phase of trial.phases) {
      const cpuLimit = describeCpuLimit(phase);
      if (cpuLimit) this.#cpuLimits.push(cpuLimit);
    }
  }

  get params(): Case["params"] {
    const { settings } = this;
    const { workload, pageBytes, entries, numjobs, tokens, ranks = 1 } = this.spec;
    // Each swept option has this case's one value, and an option that does not apply to the case is undefined.
    return paramsOf(storageOptions, {
      ...settings,
      // One large file and the original preset are left out, so that results from before the layouts still match.
      layout: settings.layout === "files" ? settings.layout : undefined,
      files: settings.files > 1 ? settings.files : undefined,
      preset: tierOf(settings) && settings.preset,
      workload,
      pageBytes,
      entries,
      numjobs: numjobs * ranks,
      readPercent: workload === "mixed" ? settings.readPercent : undefined,
      tokensPerPage: tokens?.perPage,
      kvDtype: tokens?.kvDtype,
      tensorParallel: tokens?.tensorParallel,
      promptTokens: tokens && !this.#isTrace ? settings.promptTokens : undefined,
      // A trace is known by its file's name, so that results from other folders and machines still match.
      trace: settings.trace && basename(settings.trace),
      maxLoadMs: this.#isTrace ? settings.maxLoadMs : undefined,
      loadPercentile: this.#isTrace ? settings.loadPercentile : undefined,
    });
  }

  /** The fault that ends the run, if any. Corruption comes first, since it may be the cause of the other faults. */
  get error(): StorageError | undefined {
    const corruptPages = sum(this.#faults.map((faults) => faults.corruptPages));
    if (corruptPages === 0) return this.#faults.find(({ error }) => error)?.error;
    const [firstCorruption] = this.#faults.flatMap(({ corruptions }) => corruptions);
    const count = `${corruptPages} corrupt ${corruptPages === 1 ? "page" : "pages"}`;
    return new StorageError("corrupt-page", `${count} in ${this.target.path}; ${firstCorruption}`);
  }

  /** Gives undefined while there is nothing to report. */
  build(): { case: Case; warnings: Warning[] } | undefined {
    const info = this.#info;
    const hasFigures = this.#measurements.some(({ values }) => values.completed || values.corrupt_pages);
    if (!info || !hasFigures) return undefined;
    this.#measurements[0].values.test_pages = this.#testPages;
    const readSource = READ_SOURCES_WORST_FIRST.find((source) => this.#readSources.has(source));
    // The speed of memory is an answer only where the user chose a memory file system, or the page cache for a large
    // file. With a file for each page, the page cache is only the way to the disk.
    const { direct, layout } = this.settings;
    const choseMemory = this.target.inMemory || (direct === false && layout !== "files");
    const omitsReads = readSource === "memory" && !choseMemory;

    const built = buildCase({
      name: nameOf(this.spec),
      source: "measured",
      params: this.params,
      settings: this.#caseSettings(info, readSource),
      metrics: this.#isTrace ? traceMetrics(this.settings.speedUp === undefined) : storageMetrics,
      measurements: omitsReads ? this.#measurements.map(withoutReadSpeed) : this.#measurements,
      plannedRepeats: this.settings.repeat,
    });
    const failures = this.#failures();
    if (failures.length > 0) built.case.failures = failures;
    const warnings = [
      ...info.warnings,
      ...cacheWarnings(built.case, readSource, omitsReads),
      ...caseWarnings(built.case, this.spec, this.#cpuLimits),
      ...(omitsReads ? [] : traceWarnings(built.case.name, this.#traceOutcomes, this.settings)),
      ...built.warnings,
    ];
    return { case: built.case, warnings };
  }

  get #isTrace(): boolean {
    return this.spec.workload === "trace";
  }

  /** Where the engine loads a prompt on one job, the rate of several jobs would make its time too short. */
  get #omitsPromptTime(): boolean {
    return tierOf(this.settings)?.hasOneJobPerRequest === true && this.spec.numjobs > 1;
  }

  #caseSettings(info: IoInfo, readSource: ReadSource | undefined): Case["settings"] {
    const { workload, pages, pageBytes, tokens, ranks } = this.spec;
    const { verifyPercent, seed, durationMs, checksums } = this.settings;
    const isCacheUnchecked = readSource === undefined || readSource === "unknown";
    return {
      engine: info.engine,
      direct: info.bypassesPageCache,
      pageCacheBypassed: readSource === "storage" || readSource === "fetched",
      ...(isCacheUnchecked && { pageCacheChecked: false }),
      alignment: info.alignment,
      sizeBytes: pages * pageBytes,
      verifyPercent,
      seed,
      ...(workload !== "rounds" && { durationMs }),
      ...(workload === "store" && { checksums }),
      ...(tokens && { kvBytesPerPage: tokens.kvBytes, promptPages: tokens.promptPages }),
      ...(tokens && tokens.parts > 1 && { partsPerPage: tokens.parts }),
      ...(ranks && { ranks, split: "even" }),
    };
  }

  #failures(): NonNullable<Case["failures"]> {
    const failures: NonNullable<Case["failures"]> = [];
    for (const { corruptPages, corruptions, failedPages, error } of this.#faults) {
      if (corruptPages > 0) {
        failures.push({ cause: "corrupt-page", count: corruptPages, messages: corruptions });
      }
      if (failedPages > 0 && error) {
        failures.push({ cause: error.code, count: failedPages, messages: [error.message] });
      }
    }
    return failures;
  }
}
