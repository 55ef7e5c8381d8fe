import { describeCommand } from "@llmkit/launcher";
import { LoadError, openClient } from "@llmkit/load";
import { skippedReport } from "../compare/report.js";
import type { CaptureReport } from "../compare/types.js";
import { CaptureError } from "../error.js";
import type { CaptureOptions } from "../options.js";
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

/** The files and folders that a run reads or keeps its recordings in, which no output may replace. */
export async function findCaptureInputs(options: CaptureOptions = {}): Promise<string[]> {
  const plan = await makePlan(options);
  const folders = foldersOf(options.workDir, plan.profile ?? plan.name);
  return [...inputsOf(plan), ...(await allFoldersOf(folders))];
}

/**
 * Records a suite. The first recording that passes becomes the baseline, and a later one is compared with it and
 * kept beside it. Failed experiments, drift and an abort in mid-run are in the report, not thrown.
 */
export async function runCapture(options: CaptureOptions = {}): Promise<CaptureReport> {
  const plan = await makePlan(options);
  const machine = await inspectMachine(plan, options);
  if (machine.missing !== undefined) {
    // A built-in suite may be checked on any machine. A user's own says what must be there.
    if (options.check && plan.file.isBuiltIn)
      return skippedReport(
        machine.missing,
        plan.experiments.map(({ name }) => name),
      );
    throw new CaptureError(
      "requirement-missing",
      `cannot ${options.check ? "check" : "record"}: ${machine.missing}`,
    );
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
async function describeRunning(baseUrl: string, { apiKey, inheritedApiKey, signal }: CaptureOptions) {
  try {
    return (await openClient({ baseUrl, apiKey, inheritedApiKey, signal })).server;
  } catch (cause) {
    if (!(cause instanceof LoadError)) throw cause;
    const code = cause.code === "invalid-option" ? cause.code : "requirement-missing";
    throw new CaptureError(code, cause.message, { option: cause.option, cause });
  }
}
