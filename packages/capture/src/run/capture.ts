import { describeCommand } from "@llmkit/launcher";
import { LoadError, openClient } from "@llmkit/load";
import { stopReason } from "@llmkit/results";
import { reportOn, skippedReport } from "../compare/report.js";
import type { CaptureReport } from "../compare/types.js";
import { CaptureError } from "../error.js";
import type { CaptureOptions } from "../options.js";
import {
  checkCompatible,
  type Folders,
  foldersOf,
  openIfAny,
  promote,
  withFolders,
} from "../recording/folders.js";
import { type Manifest, RECORDING_FORMAT } from "../recording/manifest.js";
import { isServerFile } from "../recording/names.js";
import { openRecording } from "../recording/open.js";
import { makePlan, type Plan } from "../suite/plan.js";
import { pendingEntry } from "./entries.js";
import { inspectMachine, type Machine } from "./machine.js";
import { record } from "./record.js";

export interface CapturePlan {
  baseline: string;
  experiments: {
    name: string;
    /** For a POSIX shell, with secrets masked. Absent for a running server. */
    command?: string;
    expect: "serves" | "may-crash" | "start-failure";
    clients: string[];
  }[];
  /** Experiments that a running server cannot serve. */
  leftOut: string[];
}

/** Checks the suite and says what would run. It starts nothing and writes nothing. */
export async function planCapture(options: CaptureOptions = {}): Promise<CapturePlan> {
  const plan = await makePlan(options);
  return {
    baseline: foldersOf(options.workDir, plan.profile ?? plan.name).baseline,
    experiments: plan.experiments.map(({ name, launch, expect, files }) => ({
      name,
      command: launch && describeCommand(launch),
      expect,
      clients: files.filter((file) => !isServerFile(file)).map(({ client }) => client),
    })),
    leftOut: plan.unattachable,
  };
}

/**
 * Records a suite. A recording that passes becomes the baseline; with `check`, it is compared with the baseline
 * and kept beside it. Failed experiments, drift and an abort in mid-run are in the report, not thrown.
 */
export async function runCapture(options: CaptureOptions = {}): Promise<CaptureReport> {
  const plan = await makePlan(options);
  const machine = await inspectMachine(plan, options);
  if (machine.missing !== undefined) {
    if (options.check)
      return skippedReport(
        machine.missing,
        plan.experiments.map(({ name }) => name),
      );
    throw new CaptureError("requirement-missing", `cannot record: ${machine.missing}`);
  }
  const running = plan.baseUrl === undefined ? undefined : await describeRunning(plan.baseUrl, options);
  const manifest: Manifest = {
    format: RECORDING_FORMAT,
    suite: plan.name,
    profile: plan.profile,
    source: options.simulate || running?.simulated ? "simulated" : "measured",
    partial: plan.partial,
    experiments: plan.experiments.map((each) =>
      pendingEntry(plan, each, options, running ?? machine.identity),
    ),
  };
  const folders = foldersOf(options.workDir, plan.profile ?? plan.name);
  return withFolders(folders, () => recordAndJudge(plan, manifest, machine, folders, options));
}

/** An absent server is an error, never a skip: it was named. */
async function describeRunning(baseUrl: string, { apiKey, signal }: CaptureOptions) {
  try {
    return (await openClient({ baseUrl, apiKey, signal })).server;
  } catch (cause) {
    if (!(cause instanceof LoadError)) throw cause;
    const code = cause.code === "invalid-option" ? cause.code : "requirement-missing";
    throw new CaptureError(code, cause.message, { option: cause.option, cause });
  }
}

async function recordAndJudge(
  plan: Plan,
  manifest: Manifest,
  machine: Machine,
  folders: Folders,
  options: CaptureOptions,
): Promise<CaptureReport> {
  const { check, signal } = options;
  const baseline = await openIfAny(folders.baseline);
  if (check && !baseline) {
    throw new CaptureError(
      "no-baseline",
      `${folders.baseline} holds no recording to check against; record one first`,
      { option: "workDir" },
    );
  }
  // A command of the user's own may turn out to be the simulator, which shows only once it runs.
  const isSourceKnown =
    options.simulate || plan.baseUrl !== undefined || (plan.suite.command ?? options.program) === undefined;
  if (baseline) {
    const source = isSourceKnown ? manifest.source : (baseline.manifest?.source ?? manifest.source);
    checkCompatible(
      baseline,
      { suite: manifest.suite, source },
      check ? "nothing" : plan.partial ? "part" : "all",
    );
  }

  const { result, warnings } = await record(plan, manifest, machine, folders, options);
  const ran = manifest.experiments
    .slice(0, plan.experiments.length)
    .filter(({ status }) => status !== "pending")
    .map(({ name }) => name);
  const wasInterrupted = ran.length < plan.experiments.length;
  // An experiment that the suite has lost is drift too.
  const lost =
    check && !plan.partial && !wasInterrupted
      ? (baseline?.manifest?.experiments.map(({ name }) => name) ?? [])
      : [];
  const report = await reportOn(
    check ? baseline : undefined,
    await openRecording(folders.fresh),
    [...new Set([...ran, ...lost])],
    result,
  );
  report.warnings.unshift(...warnings);
  if (plan.unattachable.length > 0) {
    report.inconclusive = true;
    report.warnings.push({
      code: "left-out",
      message: `left out, since each needs a server of its own: ${plan.unattachable.join(", ")}`,
    });
  }

  if (wasInterrupted) {
    result.error = stopReason(undefined, signal);
    return { ...report, verdict: "interrupted" };
  }
  if (!check && report.verdict === "passed" && report.now) {
    const hadServerFiles = [...(baseline?.files.values() ?? [])].some(
      (file) => isServerFile(file) && ran.includes(file.experiment),
    );
    if (hadServerFiles && plan.baseUrl !== undefined) {
      const message = `a running server gives no log or command, so the baseline has lost those; the old one is in ${folders.baseline}.previous`;
      report.warnings.push({ code: "baseline-narrowed", message });
    }
    await promote(folders, manifest, ran);
    report.now.folder = folders.baseline;
  }
  return report;
}
