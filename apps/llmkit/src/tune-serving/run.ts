import {
  type CommandContext,
  formatExpectedTime,
  type GivenOptions,
  type ProgressUpdate,
  runTool,
} from "@llmkit/cli-kit";
import { path } from "@llmkit/core";
import {
  describeFlags,
  findTrialFolders,
  planServingTuning,
  type ServingTunerProgress,
  tuneServing,
} from "@llmkit/tuner";
import { tuneServingFlags } from "./flags.js";
import { planLines } from "./plan-text.js";
import { outcomeText, resultLines } from "./result-text.js";

/** How many of the log lines that show why a search stopped are printed. */
const SHOWN_LOG_LINES = 10;

export async function runTuneServing(
  given: GivenOptions<typeof tuneServingFlags>,
  context: CommandContext,
): Promise<number> {
  // Like a typed path, the default starts at the folder that the user typed in.
  const workDir = given.workDir ?? path.parse(tuneServingFlags.workDir.default) ?? "";
  const options = { ...given, workDir, signal: context.signal };

  return runTool(context, {
    inputs: await findTrialFolders(workDir),
    dryRun: {
      async plan({ onWarning }) {
        const plan = await planServingTuning(options);
        for (const warning of plan.warnings) onWarning(warning);
        return plan;
      },
      lines: planLines,
    },
    async run({ onProgress, onWarning }) {
      const result = await tuneServing({
        ...options,
        onProgress: (progress) => (progress.phase === "warning" ? onWarning(progress) : onProgress(progress)),
      });
      for (const line of result.tuning.lines?.slice(-SHOWN_LOG_LINES) ?? [])
        context.terminal.note(`  | ${line}`);
      return result;
    },
    describeProgress: progressDescriber(given.verbose),
    endLines: resultLines,
  });
}

function progressDescriber(
  isVerbose = false,
): (progress: ServingTunerProgress) => ProgressUpdate | undefined {
  // Only a trial's first event names it.
  let label = "";
  return (progress) => {
    switch (progress.phase) {
      case "resumed":
        return { note: `Resuming ${progress.trials} trials in ${progress.folder}; --fresh starts again.` };
      case "launching": {
        label = `[${progress.number}] ${progress.isConfirmation ? "confirming " : ""}${describeFlags(progress.flags)}`;
        const left = progress.timeLeftMs ? `; about ${formatExpectedTime(progress.timeLeftMs)} left` : "";
        return { note: isVerbose ? progress.command : undefined, status: `${label}: starting${left}` };
      }
      case "log":
        return isVerbose ? { note: `  | ${progress.line}` } : undefined;
      case "loading":
        return { status: `${label}: sending the ${progress.length} load` };
      case "ended":
        return { note: `${label}: ${outcomeText(progress.trial)}` };
      case "warning":
        return undefined;
    }
  };
}
