import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { createResult, type ResultDocument, stopReason, type Warning } from "@llmkit/results";
import { packageVersions, tryLock } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import { ProfilerError } from "../error.js";
import { latencyName, type Outcome } from "../methods/method.js";
import type { ProfileOptions } from "../options.js";
import { writing } from "../profile/write.js";
import { sweepAdaptively } from "./adaptive.js";
import type { Limits, Point } from "./grid.js";
import { type Job, withJob } from "./job.js";
import { writeOutputs } from "./outputs.js";
import { storeOf } from "./store.js";

const MOST_ADAPTIVE_POINTS = 150;

export interface ProfileResult extends ResultDocument {
  profile: Partial<Limits> & {
    /** The npz files and the plots that were written. */
    files: string[];
    /** Points that an earlier run measured. */
    resumed: number;
    /** Of an adaptive sweep, in percent. */
    leaveOneOutError?: number;
  };
}

/**
 * Sweeps a deployment, and writes its profile. Bad options throw. Once the sweep has begun, a failure or an abort
 * gives the result so far, with its `error` set.
 */
export function runProfile(options: ProfileOptions = {}): Promise<ProfileResult> {
  return withJob(options, async (job) => {
    const workDir = resolve(job.settings.workDir);
    await writing(workDir, () => mkdir(workDir, { recursive: true }));
    const release = await writing(workDir, () => tryLock(workDir));
    if (!release) throw new ProfilerError("busy", `another run is using ${workDir}`, { option: "workDir" });
    try {
      return await sweep(job);
    } finally {
      release();
    }
  });
}

async function sweep(job: Job): Promise<ProfileResult> {
  const { settings, method, points, limits } = job;
  const header = await createResult({ tool: "profile-decode", packages: packageVersions(manifestUrl) });
  const maxKvTokens = Number.isFinite(limits.maxKvTokens) ? limits.maxKvTokens : undefined;
  const result: ProfileResult = { ...header, profile: { ...limits, maxKvTokens, files: [], resumed: 0 } };
  const store = storeOf(job);
  const outcomes = new Map<Point, Outcome>();
  const measure = async (point: Point): Promise<number | undefined> => {
    settings.signal?.throwIfAborted();
    const saved = await store.read(point);
    const outcome = saved ?? (await method.measure(point));
    outcomes.set(point, outcome);
    if (saved) result.profile.resumed++;
    else await store.save(point, outcome, header);
    settings.onProgress?.({
      case: outcome.case,
      resumed: saved !== undefined,
      done: outcomes.size,
      total: points.length,
    });
    return outcome.case.metrics[latencyName[point.kind]]?.value;
  };

  const warnings = [...job.warnings];
  try {
    const isAdaptive = (settings.targetError ?? settings.maxPoints) !== undefined;
    const adaptive = points.filter(({ kind }) => isAdaptive && kind === "decode");
    for (const point of points) if (!adaptive.includes(point)) await measure(point);
    if (adaptive.length > 0) warnings.push(...(await adapt(job, adaptive, measure, result)));
  } catch (error) {
    if (!(error instanceof ProfilerError || settings.signal?.aborted)) throw error;
    result.error = stopReason(error, settings.signal);
  }

  const ended = points.flatMap((point) =>
    outcomes.has(point) ? { point, ...(outcomes.get(point) as Outcome) } : [],
  );
  result.cases = ended.map((each) => each.case);
  result.warnings = [...warnings, ...summarised(ended.flatMap((each) => each.warnings))];
  const failed = ended.filter((each) => !each.case.complete).length;
  if (failed > 0)
    result.error ??= {
      code: "failed-points",
      message: `${failed} of ${ended.length} points failed; a rerun measures them again`,
    };
  await writeOutputs(job, store.id, ended, result).catch((error) => {
    if (!(error instanceof ProfilerError)) throw error;
    result.error = stopReason(error);
  });
  return result;
}

async function adapt(
  { settings }: Job,
  points: Point[],
  measure: (point: Point) => Promise<number | undefined>,
  result: ProfileResult,
): Promise<Warning[]> {
  const { targetError = 0, maxPoints = MOST_ADAPTIVE_POINTS } = settings;
  const grid = points.map((point) => ({
    point,
    batch: point.concurrency,
    context: point.isl + point.osl / 2,
  }));
  const { surface, reachedTarget } = await sweepAdaptively(grid, ({ point }) => measure(point), {
    targetError: targetError / 100,
    maxPoints,
  });
  const error = surface && 100 * surface.leaveOneOutError;
  result.profile.leaveOneOutError = error;
  const message = `the sweep ended at a leave-one-out error of ${error?.toFixed(1)}%, above the ${targetError}% that was asked for`;
  return reachedTarget || settings.targetError === undefined || !surface
    ? []
    : [{ code: "target-unmet", message }];
}

/** One for each cause, since most concern every point alike. Each point's own are in its file. */
function summarised(warnings: Warning[]): Warning[] {
  const keyOf = ({ code, case: name }: Warning): string =>
    code === "failed-point" ? `${code} ${name}` : code;
  return [...new Set(warnings.map(keyOf))].map((key) => {
    const [first, ...more] = warnings.filter((warning) => keyOf(warning) === key);
    return more.length === 0
      ? first
      : { ...first, message: `${first.message} (and at ${more.length} more points)` };
  });
}
