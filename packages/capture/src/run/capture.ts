import { describeCommand } from "@llmkit/launcher";
import { LoadError, openClient, type ServerDescription } from "@llmkit/load";
import { type CaptureReport, skippedReport } from "../compare/report.js";
import { CaptureError } from "../error.js";
import { type CaptureOptions, type CaptureSettings, checkCaptureOptions } from "../options.js";
import { allFoldersOf, foldersOf, withFolders } from "../recording/folders.js";
import { type Manifest, RECORDING_FORMAT } from "../recording/manifest.js";
import { isServerFile } from "../recording/names.js";
import { inputsOf } from "../suite/inputs.js";
import { makePlan } from "../suite/plan.js";
import { pendingEntry } from "./entries.js";
import { recordAndJudge } from "./judge.js";
import { inspectMachine } from "./machine.js";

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
  const settings = checkCaptureOptions(options);
  const plan = await makePlan(settings);
  return {
    baseline: foldersOf(settings.workDir, plan).baseline,
    experiments: plan.experiments.map(({ name, launch, expect, files }) => ({
      name,
      command: launch && describeCommand(launch),
      expect,
      clients: files.filter((file) => !isServerFile(file)).map(({ client }) => client),
    })),
    leftOut: plan.needOwnServer,
  };
}

/** The files and folders that a run reads or keeps its recordings in, which no output may replace. */
export async function findCaptureInputs(options: CaptureOptions = {}): Promise<string[]> {
  const settings = checkCaptureOptions(options);
  const plan = await makePlan(settings);
  return [...inputsOf(plan), ...(await allFoldersOf(foldersOf(settings.workDir, plan)))];
}

/**
 * Records a suite. The first recording that passes becomes the baseline, and a later one is compared with it and
 * kept beside it. Failed experiments, drift and an abort in mid-run are in the report, not thrown.
 */
export async function runCapture(options: CaptureOptions = {}): Promise<CaptureReport> {
  const settings = checkCaptureOptions(options);
  const plan = await makePlan(settings);
  const machine = await inspectMachine(plan, settings);
  if (machine.missing !== undefined) {
    // A built-in suite may be checked on any machine. A user's own says what must be there.
    const names = plan.experiments.map(({ name }) => name);
    if (settings.check && plan.file.isBuiltIn) return skippedReport(machine.missing, names);
    const action = settings.check ? "check" : "record";
    throw new CaptureError("requirement-missing", `cannot ${action}: ${machine.missing}`);
  }
  const runningServer = plan.baseUrl === undefined ? undefined : await describeServer(plan.baseUrl, settings);
  const identity = runningServer ?? machine.identity;
  const manifest: Manifest = {
    format: RECORDING_FORMAT,
    suite: plan.name,
    profile: plan.profile,
    source: settings.simulate || runningServer?.simulated ? "simulated" : "measured",
    partial: plan.partial,
    experiments: plan.experiments.map((experiment) => pendingEntry(plan, experiment, settings, identity)),
  };
  const folders = foldersOf(settings.workDir, plan);
  return withFolders(folders, () => recordAndJudge(plan, manifest, machine, folders, settings));
}

/** A server that does not answer is an error and never a skip, since the user named it. */
async function describeServer(
  baseUrl: string,
  { apiKey, inheritedApiKey, signal }: CaptureSettings,
): Promise<ServerDescription> {
  try {
    return (await openClient({ baseUrl, apiKey, inheritedApiKey, signal })).server;
  } catch (cause) {
    if (!(cause instanceof LoadError)) throw cause;
    throw CaptureError.wrap(
      cause.code === "invalid-option" ? "invalid-option" : "requirement-missing",
      cause,
    );
  }
}
