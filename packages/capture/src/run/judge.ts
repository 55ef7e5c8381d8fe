// Decides what becomes of a run: it is compared with the baseline, or it becomes the baseline.
import { stopReason } from "@llmkit/results";
import { type CaptureReport, reportOn } from "../compare/report.js";
import { CaptureError } from "../error.js";
import type { CaptureSettings } from "../options.js";
import type { RecordingFolders } from "../recording/folders.js";
import type { Manifest } from "../recording/manifest.js";
import { isServerFile } from "../recording/names.js";
import {
  experimentsIn,
  openRecording,
  openRecordingIfAny,
  type Recording,
  sourceOf,
} from "../recording/open.js";
import { checkCompatible, promote } from "../recording/promote.js";
import { secretsOf } from "../suite/secrets.js";
import type { RunPlan } from "../suite/types.js";
import type { MachineCheck } from "./machine.js";
import { plannedEntries, record } from "./record.js";

export async function recordAndJudge(
  plan: RunPlan,
  manifest: Manifest,
  machine: MachineCheck,
  folders: RecordingFolders,
  settings: CaptureSettings,
): Promise<CaptureReport> {
  // A baseline that does not fit is refused before the run, as far as that can be told by then.
  const knownSource = isSourceKnown(plan, settings) ? manifest.source : undefined;
  const earlier = await openBaseline(plan, knownSource, folders, settings);
  const { result, warnings } = await record(plan, manifest, machine, folders, settings, earlier?.manifest);

  const entries = plannedEntries(plan, manifest);
  const ran = entries.filter(({ status }) => status !== "pending").map(({ name }) => name);
  const wasInterrupted = ran.length < entries.length;
  const allPassed = entries.every(({ status }) => status === "passed");
  // The baseline is opened again, since a run can take hours, in which a checkout may bring or change it.
  const baseline = await openBaseline(plan, allPassed ? manifest.source : undefined, folders, settings);
  const compared = baseline && shouldCompare(baseline, plan, settings) ? baseline : undefined;

  const experiments = new Set(ran);
  // An experiment that the baseline has and the suite has lost is drift too.
  if (!plan.partial && !wasInterrupted) {
    for (const { name } of compared?.manifest?.experiments ?? []) experiments.add(name);
  }
  const current = await openRecording(folders.current);
  const report = await reportOn(compared, current, [...experiments], result, secretsOf(plan.suite, settings));
  report.warnings.unshift(...warnings);
  if (plan.needOwnServer.length > 0) {
    const message = `left out, since each needs a server of its own: ${plan.needOwnServer.join(", ")}`;
    report.warnings.push({ code: "left-out", severity: "inconclusive", message });
    report.inconclusive = true;
  }

  if (wasInterrupted) {
    result.error = stopReason(undefined, settings.signal);
    return { ...report, verdict: "interrupted", reason: undefined };
  }
  if (compared || report.verdict !== "passed" || !report.now) return report;

  if (plan.baseUrl !== undefined && baseline && hasServerFiles(baseline, ran)) {
    const message = `a running server gives no log or command, so the baseline has lost those; the old one is in ${folders.baseline}.previous`;
    report.warnings.push({ code: "baseline-narrowed", severity: "note", message });
  }
  await promote(folders, manifest, ran, { keepEnvironment: baseline !== undefined && !settings.overwrite });
  return { ...report, isBaseline: true, now: { ...report.now, folder: folders.baseline } };
}

/** A command of the user's own may turn out to be the simulator, which shows only once it runs. */
function isSourceKnown(plan: RunPlan, { simulate, program }: CaptureSettings): boolean {
  const hasOwnCommand = plan.suite.command !== undefined || program !== undefined;
  return simulate || plan.baseUrl !== undefined || !hasOwnCommand;
}

/** Throws if the run can neither be compared with the baseline nor join it. `source` is the run's, if known. */
async function openBaseline(
  plan: RunPlan,
  source: Manifest["source"] | undefined,
  folders: RecordingFolders,
  { check, overwrite = false }: CaptureSettings,
): Promise<Recording | undefined> {
  const baseline = await openRecordingIfAny(folders.baseline);
  if (baseline) {
    const replacesAll = overwrite && !plan.partial;
    checkCompatible(baseline, { suite: plan.name, source: source ?? sourceOf(baseline) }, replacesAll);
  } else if (check) {
    const message = `${folders.baseline} holds no recording to check against; record one first`;
    throw new CaptureError("no-baseline", message, { option: "workDir" });
  }
  return baseline;
}

/** A run that would replace any part of the baseline is compared with it, unless the user said to overwrite. */
function shouldCompare(baseline: Recording, plan: RunPlan, { check, overwrite }: CaptureSettings): boolean {
  if (overwrite) return false;
  if (check || !plan.partial) return true;
  const recorded = experimentsIn(baseline);
  return plan.experiments.some(
    ({ name, files }) => recorded.has(name) || files.some((file) => baseline.files.has(file.name)),
  );
}

function hasServerFiles({ files }: Recording, experiments: string[]): boolean {
  return [...files.values()].some((file) => isServerFile(file) && experiments.includes(file.experiment));
}
