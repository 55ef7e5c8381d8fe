import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { packageVersions, tryLock } from "@llmkit/core";
import { createResult, type ResultDocument, stopReason, type Warning } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { ProfilerError } from "../error.js";
import { latencyOf } from "../methods/method.js";
import type { ProfileOptions } from "../options.js";
import type { KvLimit } from "../profile/batch-limits.js";
import { summarised } from "../profile/doubts.js";
import { writing } from "../profile/write.js";
import { sweepAdaptively } from "./adaptive.js";
import type { Limits, Point } from "./grid.js";
import { type Job, withJob } from "./job.js";
import { Layout } from "./layout.js";
import { writeOutputs } from "./outputs.js";
import { checkSavedPoints } from "./resume.js";
import { Store } from "./store.js";

const MOST_ADAPTIVE_POINTS = 150;

export interface ProfileResult extends ResultDocument {
  profile: Partial<Limits> & {
    /** The npz files and the plots that were written. */
    files: string[];
    /** `maxRunningRequests` was found from the token times, and is not what was stated. */
    foundRunningLimit?: boolean;
    /** Where the KV pool held fewer requests than `maxKvTokens` says. */
    kvLimits?: KvLimit[];
    /** The codes of the warnings that the written profile keeps, and that a plan will repeat. */
    doubts: string[];
    /** Points that an earlier, unfinished run measured. */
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

type Measure = (point: Point) => Promise<number | undefined>;

async function sweep(job: Job): Promise<ProfileResult> {
  const { settings, method, points, limits } = job;
  const header = await createResult({ tool: "profile-decode", packages: packageVersions(manifestUrl) });
  const maxKvTokens = Number.isFinite(limits.maxKvTokens) ? limits.maxKvTokens : undefined;
  const result: ProfileResult = {
    ...header,
    warnings: [...job.warnings],
    profile: { ...limits, maxKvTokens, files: [], doubts: [], resumed: 0 },
  };
  const store = new Store(job);
  const layout = new Layout(points, limits);
  let done = 0;
  const measure: Measure = async (point) => {
    settings.signal?.throwIfAborted();
    const saved = await store.read(point);
    const outcome = saved ?? (await method.measure(point));
    if (!layout.record(point, outcome)) return undefined;
    if (saved) result.profile.resumed++;
    else await store.save(point, outcome, header);
    done++;
    settings.onProgress?.({
      case: outcome.case,
      resumed: saved !== undefined,
      done,
      total: layout.points.length,
    });
    return latencyOf(point, outcome);
  };
  const measureAll = async (kind: Point["kind"]): Promise<void> => {
    for (let point = layout.next(kind); point; point = layout.next(kind)) await measure(point);
  };

  const decodeWarnings: Warning[] = [];
  try {
    result.warnings.push(...(await checkSavedPoints(job, store)));
    await measureAll("prefill");
    const isAdaptive =
      settings.sweep !== "prefill" && (settings.targetError ?? settings.maxPoints) !== undefined;
    if (isAdaptive) decodeWarnings.push(...(await adapt(job, layout, measure, result)));
    else await measureAll("decode");
  } catch (error) {
    if (!(error instanceof ProfilerError || settings.signal?.aborted)) throw error;
    result.error = stopReason(error, settings.signal);
  }
  decodeWarnings.push(...layout.warnings);

  const { ended } = layout;
  const passed = ended.filter((each) => each.case.complete);
  const hasEmptySweep = points.some(({ kind }) => !passed.some(({ point }) => point.kind === kind));
  const partial = result.error !== undefined || hasEmptySweep;
  addPoints(result, layout, decodeWarnings);
  try {
    const warnings = { prefill: [], decode: decodeWarnings };
    await writeOutputs(job, { id: store.id, ended, warnings, partial }, result);
    // Failed points get one more run. If they kept a sweep unfinished for ever, its other points would go stale.
    const isFinished = !partial && (passed.length === ended.length || result.profile.resumed > 0);
    if (isFinished) await store.finish(ended.map(({ point }) => point));
  } catch (error) {
    if (!(error instanceof ProfilerError)) throw error;
    result.error = stopReason(error);
  }
  return result;
}

/** Puts the points that ended into the result, with their warnings and the limits that they showed. */
function addPoints(result: ProfileResult, { ended, batchLimits }: Layout, sweepWarnings: Warning[]): void {
  result.cases = ended.map((each) => each.case);
  // Most warnings concern every point alike, but each failed point has its own reason.
  const keyOf = ({ code, case: name }: Warning): string =>
    code === "failed-point" ? `${code} ${name}` : code;
  result.warnings.push(...summarised([...sweepWarnings, ...ended.flatMap((each) => each.warnings)], keyOf));
  const failed = ended.filter((each) => !each.case.complete).length;
  if (failed > 0)
    result.error ??= {
      code: "failed-points",
      message: `${failed} of ${ended.length} points failed; a rerun measures them again`,
    };
  const { runningLimit, kvLimits } = batchLimits;
  if (runningLimit !== undefined) {
    result.profile.maxRunningRequests = runningLimit;
    result.profile.foundRunningLimit = true;
  }
  if (kvLimits.length > 0) result.profile.kvLimits = kvLimits;
}

async function adapt(
  { settings }: Job,
  layout: Layout,
  measure: Measure,
  result: ProfileResult,
): Promise<Warning[]> {
  const { targetError = 0, maxPoints = MOST_ADAPTIVE_POINTS } = settings;
  const currentGrid = () =>
    layout.points
      .filter(({ kind }) => kind === "decode")
      .map((point) => ({ point, batch: point.concurrency, context: point.isl + point.osl / 2 }));
  const { surface, reachedTarget } = await sweepAdaptively(currentGrid, ({ point }) => measure(point), {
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
