import {
  acceptRecording,
  type CaptureOptions,
  type CapturePlan,
  type CaptureProgress,
  type CaptureReport,
  diffRecordings,
  findCaptureInputs,
  planCapture,
  runCapture,
  type SuiteOptions,
  writeStarterSuite,
} from "@llmkit/capture";
import { type CommandContext, exitCodes, path, type Terminal, UsageError } from "@llmkit/cli-kit";
import type { AcceptFlags, DiffFlags, InitFlags, RunFlags } from "./flags.js";
import { openOutputs, worthOfRun } from "./outputs.js";

export async function capture(args: RunFlags, { terminal, signal }: CommandContext): Promise<number> {
  const options: CaptureOptions = {
    ...suiteOptions(args),
    check: args.check,
    overwrite: args.overwrite,
    resume: args.resume,
    simulate: args.simulate,
    baseUrl: args["base-url"],
    apiKey: args["api-key"],
    inheritedApiKey: process.env.OPENAI_API_KEY,
    vars: Object.fromEntries(args.set ?? []),
    model: args.model,
    port: args.port,
    program: args.program,
    serverArgs: args["--"]?.map(String),
    seed: args.seed,
    repeat: args.repeat,
  };
  const finish = await openOutputs(args, await findCaptureInputs(options), terminal);
  if (args["dry-run"]) {
    const plan = await planCapture(options);
    if (args.json) terminal.writeJson({ plan });
    else terminal.print(planLines(plan));
    return exitCodes.done;
  }

  const report = await runCapture({ ...options, signal, onProgress: progressShower(terminal) });
  const exitCode = await finish(report, worthOfRun(report));
  if (report.now) terminal.note(whereItIs(report, report.now.folder));
  return exitCode;
}

function whereItIs({ verdict, isBaseline, recorded, failures }: CaptureReport, folder: string): string {
  if (isBaseline) return `The baseline is in ${folder}.`;
  if (verdict === "interrupted" || failures.length > 0)
    return `The baseline is unchanged. What ran is in ${folder}, and --resume continues it.`;
  if (!recorded) return `The new recording is in ${folder}.`;
  const condition = verdict === "failed" ? "if the change is right, " : "";
  return `The baseline is unchanged. The new recording is in ${folder}; ${condition}accept makes it the baseline.`;
}

export async function diff(args: DiffFlags, { terminal }: CommandContext): Promise<number> {
  const recorded = typedPath(args.recorded);
  const now = typedPath(args.now);
  const finish = await openOutputs(args, [recorded, now], terminal);
  const report = await diffRecordings(recorded, now, { only: args.only?.flat() });
  return finish(report, { verdict: true, timings: true });
}

export async function accept(args: AcceptFlags, { terminal }: CommandContext): Promise<number> {
  const { baseline, experiments, engine, recordedAt } = await acceptRecording(suiteOptions(args));
  terminal.print([
    `accepted into ${baseline}: ${experiments.join(", ")}`,
    `recorded with ${engine} at ${recordedAt.toISOString()}`,
  ]);
  return exitCodes.done;
}

export async function init(args: InitFlags, { terminal }: CommandContext): Promise<number> {
  const file = typedPath(args.file ?? "capture.yaml");
  await writeStarterSuite(file, { from: args.suite, engine: args.engine, model: args.model });
  terminal.print([`wrote ${file}`]);
  return exitCodes.done;
}

function suiteOptions(args: AcceptFlags): SuiteOptions {
  return {
    suite: args.suite,
    profile: args.profile,
    workDir: args["work-dir"] ?? typedPath("."),
    only: args.only?.flat(),
  };
}

function typedPath(text: string): string {
  const absolute = path.parse(text);
  if (absolute === undefined) throw new UsageError(`${JSON.stringify(text)} is not a path`);
  return absolute;
}

function planLines({ baseline, experiments, leftOut }: CapturePlan): string[] {
  const expectations = { serves: [], "may-crash": ["may crash"], "start-failure": ["must fail to start"] };
  return [
    ...experiments.flatMap(({ name, command, expect, clients }) => [
      `# ${name}: ${[...clients, ...expectations[expect]].join(", ") || "must start"}`,
      ...(command ? [command] : []),
    ]),
    ...leftOut.map((name) => `# ${name}: left out, since it needs a server of its own`),
    `# ${experiments.filter(({ command }) => command).length} server starts; the baseline is ${baseline}`,
  ];
}

function progressShower(terminal: Terminal): (progress: CaptureProgress) => void {
  return (progress) => {
    if (progress.phase === "fetching") return terminal.note(`Fetching ${progress.model}...`);
    const say = (text: string): void => terminal.note(`[${progress.experiment}] ${text}`);
    if (progress.phase === "starting") say(`starting, ${progress.index + 1} of ${progress.total}`);
    else if (progress.phase === "ended") {
      say(
        progress.resumed
          ? "kept from the earlier run"
          : `${progress.error ? "failed" : "done"} after ${progress.durationS.toFixed(1)} s`,
      );
    } else if (progress.done === undefined) say(progress.client);
    else if (progress.total) terminal.progress(progress.client, progress.done, progress.total);
  };
}
