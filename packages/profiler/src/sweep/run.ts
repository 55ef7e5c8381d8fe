// Runs a sweep: measures or resumes each point, saves it, and writes the profile from the points that passed.
import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { packageVersions, tryLock } from "@llmkit/core";
import { createResult, type ProfileResult, stopReason, type Warning } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { ProfilerError } from "../error.js";
import { latencyOf } from "../methods/method.js";
import { MAX_SURFACE_POINTS } from "../option-table.js";
import type { ProfileOptions, ProfileSettings } from "../options.js";
import { mergeAlike } from "../profile/doubts.js";
import { writingTo } from "../profile/write.js";
import { sweepAdaptively } from "./adaptive.js";
import type { SweepPoint } from "./grid.js";
import { SweepLayout } from "./layout.js";
import { type Sweep, withSweep } from "./open.js";
import { writeOutputs } from "./outputs.js";
import { Pace } from "./pace.js";
import { checkSavedPoints } from "./resume.js";
import { PointStore } from "./store.js";

/** Gives the point's latency, or undefined if the point failed or has left the grid. */
type MeasurePoint = (point: SweepPoint) => Promise<number | undefined>;

/**
 * Sweeps a deployment, and writes its profile. Bad options throw. Once the sweep has begun, a failure or an abort
 * gives the result so far, with its `error` set.
 */
export function runProfile(options: ProfileOptions = {}): Promise<ProfileResult> {
  return withSweep(options, async (sweep) => {
    const workDir = resolve(sweep.settings.workDir);
    await writingTo(workDir, () => mkdir(workDir, { recursive: true }));
    const release = await writingTo(workDir, () => tryLock(workDir));
    if (!release) throw new ProfilerError("busy", `another run is using ${workDir}`, { option: "workDir" });
    try {
      return await runSweep(sweep);
    } finally {
      release();
    }
  });
}

async function runSweep(sweep: Sweep): Promise<ProfileResult> {
  const { settings, method, points, limits } = sweep;
  const header = await createResult({ tool: "profile-decode", packages: packageVersions(manifestUrl) });
  const maxKvTokens = Number.isFinite(limits.maxKvTokens) ? limits.maxKvTokens : undefined;
  const result: ProfileResult = {
    ...header,
    warnings: [...sweep.warnings],
    profile: { ...limits, maxKvTokens, files: [], doubts: [], resumed: 0 },
  };
  const store = new PointStore(sweep);
  const layout = new SweepLayout(points, limits);
  const pace = new Pace(method);
  let done = 0;
  const measure: MeasurePoint = async (point) => {
    settings.signal?.throwIfAborted();
    const saved = await store.read(point);
    settings.onEstimate?.({ done, total: layout.points.length, leftMs: pace.leftMs(layout.pending) });
    const outcome = saved ?? (await pace.time(point, () => method.measure(point)));
    const isInGrid = layout.record(point, outcome);
    if (!isInGrid) return undefined;
    const resumed = saved !== undefined;
    if (resumed) result.profile.resumed++;
    else await store.save(point, outcome, header);
    done++;
    settings.onProgress?.({ case: outcome.case, resumed, done, total: layout.points.length });
    return latencyOf(point, outcome);
  };

  const decodeWarnings: Warning[] = [];
  try {
    result.warnings.push(...(await checkSavedPoints(sweep, store)));
    await measureAll("prefill", layout, measure);
    if (isAdaptive(settings)) {
      const { leaveOneOutError, warnings } = await measureAdaptively(settings, layout, measure);
      result.profile.leaveOneOutError = leaveOneOutError;
      decodeWarnings.push(...warnings);
    } else {
      await measureAll("decode", layout, measure);
    }
  } catch (error) {
    if (!(error instanceof ProfilerError || settings.signal?.aborted)) throw error;
    result.error = stopReason(error, settings.signal);
  }
  decodeWarnings.push(...layout.warnings);

  const { ended } = layout;
  const passed = ended.filter((each) => each.case.complete);
  const passedKinds = new Set(passed.map(({ point }) => point.kind));
  const partial = result.error !== undefined || points.some(({ kind }) => !passedKinds.has(kind));
  addPoints(result, layout, decodeWarnings);
  try {
    await writeOutputs(sweep, { id: store.id, ended, decodeWarnings, partial }, result);
    // Failed points get one more run. If they kept a sweep unfinished for ever, its other points would go stale.
    const isFinished = !partial && (passed.length === ended.length || result.profile.resumed > 0);
    if (isFinished) await store.finish(ended.map(({ point }) => point));
  } catch (error) {
    if (!(error instanceof ProfilerError)) throw error;
    result.error = stopReason(error);
  }
  return result;
}

async function measureAll(
  kind: SweepPoint["kind"],
  layout: SweepLayout,
  measure: MeasurePoint,
): Promise<void> {
  for (let point = layout.next(kind); point; point = layout.next(kind)) {
    await measure(point);
  }
}

function isAdaptive({ sweep, targetError, maxPoints }: ProfileSettings): boolean {
  return sweep !== "prefill" && (targetError !== undefined || maxPoints !== undefined);
}

/** Measures some of the decode points. The leave-one-out error is in percent. */
async function measureAdaptively(
  { targetError, maxPoints = MAX_SURFACE_POINTS }: ProfileSettings,
  layout: SweepLayout,
  measure: MeasurePoint,
): Promise<{ leaveOneOutError?: number; warnings: Warning[] }> {
  const currentGrid = () =>
    layout.points
      .filter(({ kind }) => kind === "decode")
      .map((point) => ({ point, batch: point.concurrency, context: point.isl + point.osl / 2 }));
  const { surface, reachedTarget } = await sweepAdaptively(currentGrid, ({ point }) => measure(point), {
    targetError: (targetError ?? 0) / 100,
    maxPoints,
  });
  if (!surface) return { warnings: [] };
  const leaveOneOutError = 100 * surface.leaveOneOutError;
  if (reachedTarget || targetError === undefined) return { leaveOneOutError, warnings: [] };
  const message = `the sweep ended at a leave-one-out error of ${leaveOneOutError.toFixed(1)}%, above the ${targetError}% that was asked for`;
  return { leaveOneOutError, warnings: [{ code: "target-unmet", severity: "inconclusive", message }] };
}

/** Puts the points that ended into the result, with their warnings and the limits that they showed. */
function addPoints(
  result: ProfileResult,
  { ended, batchLimits }: SweepLayout,
  sweepWarnings: Warning[],
): void {
  result.cases = ended.map((each) => each.case);
  // Most warnings concern every point alike, but each failed point has its own reason.
  const keyOf = ({ code, case: name }: Warning): string =>
    code === "failed-point" ? `${code} ${name}` : code;
  result.warnings.push(...mergeAlike([...sweepWarnings, ...ended.flatMap((each) => each.warnings)], keyOf));

  const failedCount = ended.filter((each) => !each.case.complete).length;
  if (failedCount > 0) {
    const message = `${failedCount} of ${ended.length} points failed; a rerun measures them again`;
    result.error ??= { code: "failed-points", message };
  }
  const { runningLimit, kvLimits } = batchLimits;
  if (runningLimit !== undefined) {
    result.profile.maxRunningRequests = runningLimit;
    result.profile.foundRunningLimit = true;
  }
  if (kvLimits.length > 0) result.profile.kvLimits = kvLimits;
}
