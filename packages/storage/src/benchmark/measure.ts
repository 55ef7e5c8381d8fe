// Runs a plan's cases one after another, in the measuring process, and builds the result document.
import { formatBytes, messageOf, packageVersions } from "@llmkit/core";
import { runRepeats, type Terms } from "@llmkit/ranks";
import { createResult, type StorageResult, stopReason } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { CaseRecord } from "./case-record.js";
import { nameOf } from "./case-spec.js";
import { lowerDepth, type RunPlan } from "./plan.js";
import { findSaturation } from "./saturation.js";
import { Scratch } from "./scratch.js";
import type { StorageSettings } from "./settings.js";
import type { TrialContext } from "./trial.js";
import { TrialRunner } from "./trial-runner.js";
import type { StorageProgress } from "./types.js";

const PROGRESS_INTERVAL_MS = 250;
/** With longer rounds, a run with the default depth would not end within its minute. */
const MAX_ROUND_S = 4;

/** How the measuring process reaches its parent. */
export interface ParentLink {
  onProgress(progress: StorageProgress): void;
  onCase(document: StorageResult): void;
  /** Gets the scratch file or folder that exists now, or undefined once it is removed. */
  onScratch(path?: string): void;
  barrier(terms: Terms): Promise<void>;
}

/** What the cases of one run share. */
interface StorageRun {
  settings: StorageSettings;
  signal: AbortSignal;
  parent: ParentLink;
  document: StorageResult;
  trials: TrialRunner;
  /** The read-back test's write speed in bytes a second, for each page size that has been tested. */
  testedSpeeds: Map<number, number>;
}

/** Throws if nothing could be measured. Otherwise a failure is the document's `error`. */
export async function measure(
  plan: RunPlan,
  settings: StorageSettings,
  signal: AbortSignal,
  parent: ParentLink,
): Promise<StorageResult> {
  const document = await startDocument(plan, settings);
  const scratch = new Scratch(plan.target, settings.timeoutMs, parent.onScratch);
  const trials = new TrialRunner(settings, plan, scratch);
  const run: StorageRun = { settings, signal, parent, document, trials, testedSpeeds: new Map() };

  let stoppedBy: unknown;
  for (const spec of plan.specs) {
    const record = new CaseRecord(spec, settings, plan.target);
    stoppedBy = await runCase(run, record);
    addCase(document, record);
    if (stoppedBy !== undefined) break;
    parent.onCase(document);
  }

  await scratch.remove().catch((error) => {
    document.warnings.push({ code: "scratch-left", severity: "note", message: messageOf(error) });
    // Without a case, the document is lost, so the error that is thrown has to name the file.
    if (stoppedBy instanceof Error && document.cases.length === 0) {
      stoppedBy.message += `; ${messageOf(error)}`;
    }
  });
  if (stoppedBy === undefined) return document;
  if (document.cases.length === 0) throw stoppedBy;
  // Corruption matters more than an interruption that followed it.
  const isCorrupt = document.cases.some(({ metrics }) => metrics.corrupt_pages.value > 0);
  return { ...document, error: stopReason(stoppedBy, isCorrupt ? undefined : signal) };
}

async function startDocument(
  { target, warnings }: RunPlan,
  { rankInfo }: StorageSettings,
): Promise<StorageResult> {
  const document = await createResult({
    tool: "bench-storage",
    packages: packageVersions(manifestUrl),
    rankInfo,
  });
  // The trip through JSON drops whatever is undefined, at any depth.
  const storage = JSON.parse(JSON.stringify({ mount: target.mount, device: target.device }));
  Object.assign(document.environment, storage);
  document.warnings.push(...warnings);
  return document;
}

/** Gives the error or abort reason that ends the run, or undefined if the run goes on. */
async function runCase(run: StorageRun, record: CaseRecord): Promise<unknown> {
  const { settings, signal, parent, trials } = run;
  const progress = progressReporter(record, parent);
  const context: TrialContext = { signal, announce: progress.announce };
  const findStop = (thrown?: unknown): unknown =>
    record.error ?? thrown ?? (signal.aborted ? signal.reason : undefined);
  try {
    const writeBytesPerS = await testPageSize(run, record, context);
    if (findStop() !== undefined) return findStop();
    fitDepthToSpeed(run, record, writeBytesPerS);

    const repeatPlan = {
      count: settings.repeat,
      terms: { ...record.params, durationMs: settings.durationMs, iterations: settings.iterations },
      ranks: settings.rankInfo ? parent : undefined,
    };
    const { stoppedBy } = await runRepeats(repeatPlan, async ({ barrier }) => {
      const { trial, traceOutcome } = await trials.measure(record.spec, { ...context, barrier });
      record.addRepeat(trial, traceOutcome);
      return { stoppedBy: findStop() };
    });
    return findStop(stoppedBy);
  } catch (error) {
    return findStop(error);
  } finally {
    progress.stop();
  }
}

/** Runs the read-back test, unless an earlier case had this page size. Gives the test's write speed. */
async function testPageSize(
  { trials, testedSpeeds }: StorageRun,
  record: CaseRecord,
  context: TrialContext,
): Promise<number> {
  const knownSpeed = testedSpeeds.get(record.spec.pageBytes);
  if (knownSpeed !== undefined) return knownSpeed;
  const { trial, pages, writeBytesPerS } = await trials.test(record.spec, context);
  record.addTest(trial, pages);
  testedSpeeds.set(record.spec.pageBytes, writeBytesPerS);
  return writeBytesPerS;
}

function fitDepthToSpeed(
  { settings, document }: StorageRun,
  record: CaseRecord,
  writeBytesPerS: number,
): void {
  const plannedName = nameOf(record.spec);
  record.spec = lowerDepth(record.spec, settings, writeBytesPerS * MAX_ROUND_S);
  const name = nameOf(record.spec);
  if (name === plannedName) return;
  const message = `the test wrote only ${formatBytes(writeBytesPerS)}/s, so the depth was lowered to end in time`;
  document.warnings.push({ code: "slow-device", severity: "note", message, case: name });
}

function addCase(document: StorageResult, record: CaseRecord): void {
  const built = record.build();
  if (!built) return;
  document.cases.push(built.case);
  // Every case repeats the client's warnings, which concern the whole run and are kept once.
  const earlierMessages = new Set(document.warnings.map(({ message }) => message));
  for (const warning of built.warnings) {
    if (warning.case !== undefined || !earlierMessages.has(warning.message)) document.warnings.push(warning);
  }
  const saturation = findSaturation(document);
  if (saturation.length > 0) document.saturation = saturation;
}

/** Reports the start of each phase, and then how far it is at intervals. */
function progressReporter(
  record: CaseRecord,
  parent: ParentLink,
): { announce: TrialContext["announce"]; stop(): void } {
  let timer: NodeJS.Timeout | undefined;
  return {
    announce(phase, shareDone, speedUp) {
      const report = (share: number): void =>
        parent.onProgress({ case: nameOf(record.spec), phase, share, ...(speedUp && { speedUp }) });
      clearInterval(timer);
      report(0);
      if (!shareDone) return;
      timer = setInterval(() => {
        const share = shareDone();
        if (share > 0 && share < 1) report(share);
      }, PROGRESS_INTERVAL_MS);
    },
    stop: () => clearInterval(timer),
  };
}
