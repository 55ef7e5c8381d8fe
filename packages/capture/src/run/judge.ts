// What becomes of a run: it is compared with the baseline, or it becomes the baseline.
import { stopReason } from "@llmkit/results";
import { reportOn } from "../compare/report.js";
import type { CaptureReport } from "../compare/types.js";
import { CaptureError } from "../error.js";
import type { CaptureOptions } from "../options.js";
import { checkCompatible, type Folders, openIfAny, promote } from "../recording/folders.js";
import type { Manifest } from "../recording/manifest.js";
import { isServerFile } from "../recording/names.js";
import { openRecording, type Recording } from "../recording/open.js";
import type { Plan } from "../suite/plan.js";
import { secretsOf } from "../suite/secrets.js";
import type { Machine } from "./machine.js";
import { record } from "./record.js";

export async function recordAndJudge(
  plan: Plan,
  manifest: Manifest,
  machine: Machine,
  folders: Folders,
  options: CaptureOptions,
): Promise<CaptureReport> {
  // A command of the user's own may turn out to be the simulator, which shows only once it runs.
  const isSourceKnown =
    options.simulate || plan.baseUrl !== undefined || (plan.suite.command ?? options.program) === undefined;
  await openBaseline(plan, isSourceKnown ? manifest.source : undefined, folders, options);
  const { result, warnings } = await record(plan, manifest, machine, folders, options);

  const entries = manifest.experiments.slice(0, plan.experiments.length);
  const ran = entries.filter(({ status }) => status !== "pending").map(({ name }) => name);
  const wasInterrupted = ran.length < plan.experiments.length;
  const havePassed = entries.every(({ status }) => status === "passed");
  // A run can take hours, in which a checkout may bring or change the baseline.
  const baseline = await openBaseline(plan, havePassed ? manifest.source : undefined, folders, options);
  const old = isCompared(baseline, plan, options) ? baseline : undefined;
  // An experiment that the suite has lost is drift too.
  const lost = plan.partial || wasInterrupted ? [] : (old?.manifest?.experiments ?? []);
  const experiments = [...new Set([...ran, ...lost.map(({ name }) => name)])];
  const fresh = await openRecording(folders.fresh);
  const report = await reportOn(old, fresh, experiments, result, secretsOf(plan.suite, options));
  report.warnings.unshift(...warnings);
  if (plan.unattachable.length > 0) {
    report.inconclusive = true;
    report.warnings.push({
      code: "left-out",
      message: `left out, since each needs a server of its own: ${plan.unattachable.join(", ")}`,
    });
  }

  if (wasInterrupted) {
    result.error = stopReason(undefined, options.signal);
    return { ...report, verdict: "interrupted", reason: undefined };
  }
  if (old || report.verdict !== "passed" || !report.now) return report;

  const hadServerFiles = [...(baseline?.files.values() ?? [])].some(
    (file) => isServerFile(file) && ran.includes(file.experiment),
  );
  if (hadServerFiles && plan.baseUrl !== undefined) {
    const message = `a running server gives no log or command, so the baseline has lost those; the old one is in ${folders.baseline}.previous`;
    report.warnings.push({ code: "baseline-narrowed", message });
  }
  await promote(folders, manifest, ran, { keepEnvironment: baseline !== undefined && !options.overwrite });
  return { ...report, isBaseline: true, now: { ...report.now, folder: folders.baseline } };
}

/** Throws if the run can neither be compared with the baseline nor join it. `source` is the run's, if known. */
async function openBaseline(
  plan: Plan,
  source: Manifest["source"] | undefined,
  folders: Folders,
  { check, overwrite }: CaptureOptions,
): Promise<Recording | undefined> {
  const baseline = await openIfAny(folders.baseline);
  if (check && !baseline) {
    const message = `${folders.baseline} holds no recording to check against; record one first`;
    throw new CaptureError("no-baseline", message, { option: "workDir" });
  }
  if (!baseline) return undefined;
  const next = { suite: plan.name, source: source ?? baseline.manifest?.source ?? "measured" };
  checkCompatible(baseline, next, Boolean(overwrite) && !plan.partial);
  return baseline;
}

/** A run that would replace any part of the baseline is compared with it, unless the user said to overwrite. */
function isCompared(baseline: Recording | undefined, plan: Plan, options: CaptureOptions): boolean {
  if (!baseline || options.overwrite) return false;
  if (options.check || !plan.partial) return true;
  const held = new Set([
    ...(baseline.manifest?.experiments.map(({ name }) => name) ?? []),
    ...[...baseline.files.values()].map(({ experiment }) => experiment),
  ]);
  return plan.experiments.some(
    ({ name, files }) => held.has(name) || files.some((file) => baseline.files.has(file.name)),
  );
}
