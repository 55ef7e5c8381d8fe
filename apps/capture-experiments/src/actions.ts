// What the command and each of its subcommands do. Each returns its exit code.
import { resolve } from "node:path";
import {
  acceptRecording,
  type CaptureOptions,
  type DiffOptions,
  diffRecordings,
  findCaptureInputs,
  planCapture,
  runCapture,
  type StarterOptions,
  type SuiteOptions,
  suiteOptions,
  writeStarterSuite,
} from "@llmkit/capture";
import { type CommandContext, exitCodes, showPlan, showProgress } from "@llmkit/cli-kit";
import { type OptionsOf, typedInFolder } from "@llmkit/core";
import { type diffArguments, initArguments, type outputFlags } from "./flags.js";
import { describeProgress, nextStepLine, planLines } from "./lines.js";
import { openOutputs, worthOfRun } from "./outputs.js";

type OutputOptions = OptionsOf<typeof outputFlags>;

export async function capture(
  given: CaptureOptions & OutputOptions & { dryRun?: boolean },
  context: CommandContext,
): Promise<number> {
  const { terminal, signal } = context;
  const options = { ...given, workDir: workDirOf(given), inheritedApiKey: process.env.OPENAI_API_KEY };
  const finish = await openOutputs(given, await findCaptureInputs(options), context);
  if (given.dryRun) return showPlan(context, await planCapture(options), planLines);

  const report = await runCapture({
    ...options,
    signal,
    onProgress: showProgress(terminal, describeProgress),
  });
  const exitCode = await finish(report, worthOfRun(report));
  if (report.now) terminal.note(nextStepLine(report, report.now.folder));
  return exitCode;
}

export async function diff(
  options: DiffOptions & OutputOptions & OptionsOf<typeof diffArguments>,
  context: CommandContext,
): Promise<number> {
  const { recorded, now } = options;
  const finish = await openOutputs(options, [recorded, now], context);
  return finish(await diffRecordings(recorded, now, options), { verdict: true, timings: true });
}

export async function accept(options: SuiteOptions, { terminal }: CommandContext): Promise<number> {
  const accepted = await acceptRecording({ ...options, workDir: workDirOf(options) });
  terminal.print([
    `accepted into ${accepted.baseline}: ${accepted.experiments.join(", ")}`,
    `recorded with ${accepted.engine} at ${accepted.recordedAt.toISOString()}`,
  ]);
  return exitCodes.done;
}

export async function init(
  options: StarterOptions & OptionsOf<typeof initArguments>,
  { terminal }: CommandContext,
): Promise<number> {
  const file = options.file ?? resolve(typedInFolder(), initArguments.file.default);
  await writeStarterSuite(file, options);
  terminal.print([`wrote ${file}`]);
  return exitCodes.done;
}

/** The default folder starts where the user typed the command, as a typed path does. */
function workDirOf({ workDir }: SuiteOptions): string {
  return workDir ?? resolve(typedInFolder(), suiteOptions.workDir.default);
}
