// What a reader should know before trusting a case's figures.
import type { Case, Warning } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import { type CaseSpec, depthOf } from "./case-spec.js";
import type { Phase } from "./phase.js";
import type { ReadSource } from "./read-source.js";

/** A thread, or all CPUs, that were busy for this share of a phase may have set its pace. */
const BUSY_SHARE = 0.9;
/** A thread's CPU time is counted in hundredths of a second, so a shorter phase tells nothing. */
const MIN_JUDGED_PHASE_S = 0.5;
/** Below this share of the expected depth, the figures are not those of the depth that was asked for. */
const LOW_DEPTH_SHARE = 0.8;

type PhaseFigures = Pick<Phase, "usage" | "seconds" | "totals">;

/** Describes a phase in which this process, and not the storage, may have set the pace. */
export function describeCpuLimit(phase: PhaseFigures, cpus = usableCpus()): string | undefined {
  const { usage, seconds } = phase;
  if (!usage || seconds < MIN_JUDGED_PHASE_S) return undefined;
  const busyCpus = usage.cpuS / seconds;
  if (busyCpus >= BUSY_SHARE * cpus) {
    return `all CPUs were ${toPercent(busyCpus / cpus)}% busy while ${activityOf(phase)}`;
  }
  const threadShare = usage.busiestThreadS / seconds;
  if (threadShare < BUSY_SHARE) return undefined;
  return `one thread was ${toPercent(threadShare)}% busy while ${activityOf(phase)}`;
}

function activityOf({ totals }: PhaseFigures): string {
  if (totals.read.pages === 0) return "writing";
  return totals.write.pages === 0 ? "reading" : "reading and writing";
}

function toPercent(share: number): number {
  return Math.min(100, Math.round(100 * share));
}

/** `cpuLimits` holds what `describeCpuLimit` found in the case's phases. */
export function caseWarnings(
  { name, metrics, params, settings }: Case,
  spec: CaseSpec,
  cpuLimits: string[],
): Warning[] {
  const warnings: Warning[] = [];
  if (cpuLimits.length > 0) {
    const message = `${cpuLimits[0]}, so the storage may be faster than this; try larger pages, more jobs or less verifying`;
    warnings.push({ code: "client-bound", severity: "inconclusive", message, case: name });
  }

  const depth = depthOf(spec);
  // A round drains, so a device that serves its pages one by one sees about half of them on average.
  const expectedDepth = spec.workload === "rounds" ? (depth + 1) / 2 : depth;
  // Buffered writes to page files stop now and then for a flush, which says nothing of the device's queue.
  const pausesToFlush = params.layout === "files" && !settings.direct;
  const hasSteadyDepth = spec.workload !== "trace" && !pausesToFlush;
  const achievedDepth = metrics.achieved_depth?.value ?? depth;
  if (hasSteadyDepth && achievedDepth < LOW_DEPTH_SHARE * expectedDepth) {
    const message =
      `${achievedDepth.toFixed(1)} requests were in flight on average, not ${depth}: ` +
      "the device's queue is shorter, or it waited for this process";
    warnings.push({ code: "low-depth", severity: "note", message, case: name });
  }

  if (metrics.verified_percent?.value === 0) {
    const message = "no timed read was compared with what was written";
    warnings.push({ code: "unverified", severity: "inconclusive", message, case: name });
  }

  const promptPages = spec.tokens?.promptPages ?? Infinity;
  if (promptPages < depth && metrics.estimated_prompt_load_ms) {
    const message =
      `the prompt has ${promptPages} pages, and its time assumes ${depth} in flight; ` +
      `rounds of ${promptPages} entries on one job measure it alone`;
    warnings.push({ code: "short-prompt", severity: "note", message, case: name });
  }
  return warnings;
}

/** Says what is known of a cache's part in a case's figures. `omitsReads` means that the read figures were left out. */
export function cacheWarnings(
  { name, metrics, settings }: Case,
  readSource: ReadSource | undefined,
  omitsReads: boolean,
): Warning[] {
  if (readSource === undefined || readSource === "storage" || readSource === "fetched") return [];
  if (!metrics.completed?.value) return [];
  const cause = settings.direct ? "direct I/O was accepted, but" : "the page cache was in use, and";
  const findings = {
    memory: omitsReads
      ? `${cause} reads did not reach the device: their speed was memory's, so it is left out`
      : "the page cache was in use: the read figures are memory's",
    buffered: "the page cache was in use: reads can come from memory",
    unknown:
      "direct I/O was accepted, but nothing shows that this file system honours it: reads can come from memory",
  };
  const message = `${findings[readSource]}, and the write rate includes the flush`;
  return [{ code: "page-cache", severity: "inconclusive", message, case: name }];
}
