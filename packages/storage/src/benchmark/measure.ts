import { formatBytes, messageOf, packageVersions } from "@llmkit/core";
import { createResult, stopReason } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { Bench } from "./bench.js";
import { CaseRecord } from "./case.js";
import type { StorageProgress, StorageResult } from "./options.js";
import { type Plan, shrink } from "./plan.js";
import { findSaturation } from "./saturation.js";
import { Scratch } from "./scratch.js";
import type { Settings } from "./settings.js";
import { nameOf, type Shape } from "./shape.js";
import type { TrialContext } from "./trial.js";

const PROGRESS_MS = 250;
// With more than this in flight, a run whose depth nobody chose would not end within its minute.
const LONGEST_ROUND_S = 4;

export interface Listener {
  progress(progress: StorageProgress): void;
  case(document: StorageResult): void;
  scratch(path?: string): void;
  barrier(terms: Record<string, unknown>): Promise<void>;
}

/** Throws if nothing could be measured. Otherwise a failure is the document's `error`. */
export async function measure(
  plan: Plan,
  settings: Settings,
  signal: AbortSignal,
  listener: Listener,
): Promise<StorageResult> {
  const { mount, device } = plan.target;
  const document: StorageResult = await createResult({
    tool: "bench-storage",
    packages: packageVersions(manifestUrl),
    rankInfo: settings.rankInfo,
  });
  Object.assign(document.environment, JSON.parse(JSON.stringify({ mount, device })));
  document.warnings.push(...plan.warnings);
  const scratch = new Scratch(plan.target, settings.timeoutMs, listener.scratch);
  const bench = new Bench(settings, scratch);
  // The speed at which each page size was written in its test.
  const tested = new Map<number, number>();

  const runCase = async (record: CaseRecord, context: TrialContext): Promise<void> => {
    const { pageBytes } = record.shape;
    if (!tested.has(pageBytes)) {
      const { trial, pages, bytesPerS } = await bench.test(record.shape, context);
      record.addTest(trial, pages);
      tested.set(pageBytes, bytesPerS);
    }
    if (record.error || signal.aborted) return;
    record.shape = suitToSpeed(record.shape, tested.get(pageBytes) as number, settings, document);
    for (let repeat = 0; repeat < settings.repeat && !record.error && !signal.aborted; repeat++) {
      const { durationMs, iterations } = settings;
      const terms = {
        ...record.params,
        durationMs,
        iterations,
        repeat: `${repeat + 1} of ${settings.repeat}`,
      };
      const barrier = settings.rankInfo && ((step: string) => listener.barrier({ ...terms, step }));
      record.add(await bench.measure(record.shape, { ...context, barrier }));
    }
  };

  let stoppedBy: unknown;
  for (const shape of plan.shapes) {
    const record = new CaseRecord(shape, settings, plan.target);
    const thrown = await withProgress(record, signal, listener, runCase).catch((error) => error);
    stoppedBy = record.error ?? thrown ?? (signal.aborted ? signal.reason : undefined);
    addCase(document, record);
    if (stoppedBy !== undefined) break;
    listener.case(document);
  }
  await scratch.remove().catch((error) => {
    document.warnings.push({ code: "scratch-left", message: messageOf(error) });
    if (stoppedBy instanceof Error && document.cases.length === 0)
      stoppedBy.message += `; ${messageOf(error)}`;
  });
  if (stoppedBy === undefined) return document;
  if (document.cases.length === 0) throw stoppedBy;
  // Corruption is the news, whatever else ended the run.
  const isCorrupt = document.cases.some(({ metrics }) => metrics.corrupt_pages.value > 0);
  return { ...document, error: stopReason(stoppedBy, isCorrupt ? undefined : signal) };
}

function suitToSpeed(
  shape: Shape,
  bytesPerS: number,
  settings: Settings,
  { warnings }: StorageResult,
): Shape {
  const suited = shrink(shape, settings, bytesPerS * LONGEST_ROUND_S);
  if (nameOf(suited) !== nameOf(shape)) {
    const message = `the test wrote only ${formatBytes(bytesPerS)}/s, so the depth was lowered to end in time`;
    warnings.push({ code: "slow-device", message, case: nameOf(suited) });
  }
  return suited;
}

function addCase(document: StorageResult, record: CaseRecord): void {
  const built = record.build();
  if (!built) return;
  document.cases.push(built.case);
  const isNew = ({ message, case: name }: (typeof built.warnings)[number]): boolean =>
    name !== undefined || !document.warnings.some((earlier) => earlier.message === message);
  document.warnings.push(...built.warnings.filter(isNew));
  const saturation = findSaturation(document);
  if (saturation.length > 0) document.saturation = saturation;
}

async function withProgress(
  record: CaseRecord,
  signal: AbortSignal,
  listener: Listener,
  work: (record: CaseRecord, context: TrialContext) => Promise<void>,
): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const announce: TrialContext["announce"] = (phase, share) => {
    const report = (done: number): void =>
      listener.progress({ case: nameOf(record.shape), phase, share: done });
    clearInterval(timer);
    report(0);
    if (share) timer = setInterval(() => share() > 0 && share() < 1 && report(share()), PROGRESS_MS);
  };
  await work(record, { signal, announce }).finally(() => clearInterval(timer));
}
