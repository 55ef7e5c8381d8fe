import {
  type CommandContext,
  exitCodes,
  openSink,
  path,
  type ResultSink,
  type Terminal,
} from "@llmkit/cli-kit";
import {
  findTrialFolders,
  planTuning,
  type TunerOptions,
  type TunerProgress,
  type TuningResult,
  tuneExperts,
} from "@llmkit/tuner";
import { type Flags, flagNames } from "./flags.js";
import { planLines } from "./plan-text.js";
import { resultLines } from "./result-text.js";

const DEFAULT_WORK_DIR = "tuning";

export async function tune(args: Flags, { terminal, signal }: CommandContext): Promise<number> {
  const options = { ...optionsOf(args), signal };
  const inputs = await findTrialFolders(options.workDir ?? DEFAULT_WORK_DIR);
  const sink = await openSink({ ...args, inputs }, terminal, {
    flagNames,
    showCase: () => [],
    showEnd: (document) => resultLines(document as TuningResult),
  });
  if (args["dry-run"]) {
    const plan = await planTuning(options);
    for (const warning of plan.warnings) sink.warn(warning);
    if (args.json) terminal.writeJson({ plan });
    else terminal.print(planLines(plan));
    return exitCodes.done;
  }
  const result = await tuneExperts({ ...options, onProgress: progressShower(terminal, sink, args.verbose) });
  for (const line of result.tuning.lines?.slice(-10) ?? []) terminal.note(`  | ${line}`);
  return sink.finish(result);
}

function optionsOf(args: Flags): TunerOptions {
  const { model, engine, python, program, gpu, seed, repeat, fresh, simulate } = args;
  return {
    ...{ model, engine, python, program, gpu, seed, repeat, fresh, simulate },
    maxTotalTokens: args["max-total-tokens"],
    maxRunningRequests: args["max-running-requests"],
    chunkedPrefillSize: args["chunked-prefill-size"],
    tensorParallelSize: args["tensor-parallel-size"],
    memFractionStatic: args["mem-fraction-static"],
    cpuThreads: args["cpu-threads"],
    attentionBackend: args["attention-backend"],
    trustRemoteCode: args["trust-remote-code"],
    ktMethod: args["kt-method"],
    weightsPath: args["weights-path"],
    numaNodes: args["numa-nodes"],
    ktGpuPrefillThreshold: args["kt-gpu-prefill-threshold"],
    watchdogTimeout: args["watchdog-timeout"],
    disableSharedExpertsFusion: args["disable-shared-experts-fusion"],
    ktEnableDynamicExpertUpdate: args["kt-enable-dynamic-expert-update"],
    serverArgs: args["--"]?.map(String),
    env: args.env && Object.fromEntries(args.env),
    gpuMemoryBytes: args["gpu-memory"],
    marginBytes: args.margin,
    allowUsedBytes: args["allow-used"],
    probeTokens: args["probe-tokens"],
    startTimeoutMs: args["start-timeout"],
    probeTimeoutMs: args["probe-timeout"],
    speedPoints: args["speed-points"],
    contextSweep: args["context-sweep"],
    workDir: args["work-dir"] ?? path.parse(DEFAULT_WORK_DIR),
  };
}

function progressShower(
  terminal: Terminal,
  sink: ResultSink,
  verbose = false,
): (progress: TunerProgress) => void {
  let label = "";
  return (progress) => {
    switch (progress.phase) {
      case "warning":
        return sink.warn(progress);
      case "resumed":
        return terminal.note(
          `Resuming ${progress.trials} trials in ${progress.folder}; --fresh starts again.`,
        );
      case "launching":
        label = `[${progress.number}] ${progress.flag} ${progress.value}`;
        if (verbose) terminal.note(progress.command);
        return terminal.status(`${label}: starting with a pool of ${progress.poolTokens} tokens`);
      case "log":
        return verbose ? terminal.note(`  | ${progress.line}`) : undefined;
      case "probing":
        return terminal.status(`${label}: ready; sending ${progress.promptTokens} tokens`);
      case "ended":
        return terminal.note(
          `${label}: ${progress.trial.outcome} after ${progress.trial.durationS.toFixed(1)} s`,
        );
    }
  };
}
