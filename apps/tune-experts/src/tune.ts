import {
  type CommandContext,
  formatExpectedTime,
  type GivenOptions,
  type ProgressUpdate,
  runTool,
} from "@llmkit/cli-kit";
import { path } from "@llmkit/core";
import { findTrialFolders, planTuning, type TunerProgress, tuneExperts } from "@llmkit/tuner";
import { commandOptions } from "./options.js";
import { planLines } from "./plan-text.js";
import { resultLines } from "./result-text.js";

/** How many of the log lines that show why a search stopped are printed. */
const SHOWN_LOG_LINES = 10;

export async function tune(
  given: GivenOptions<typeof commandOptions>,
  context: CommandContext,
): Promise<number> {
  // Like a typed path, the default starts at the folder that the user typed in.
  const defaultWorkDir = commandOptions.workDir.default;
  const workDir = given.workDir ?? path.parse(defaultWorkDir) ?? defaultWorkDir;
  const options = { ...given, workDir, signal: context.signal };

  return runTool(context, {
    inputs: await findTrialFolders(workDir),
    dryRun: {
      async plan({ onWarning }) {
        const plan = await planTuning(options);
        for (const warning of plan.warnings) onWarning(warning);
        return plan;
      },
      lines: planLines,
    },
    async run({ onProgress, onWarning }) {
      const result = await tuneExperts({
        ...options,
        onProgress: (progress) => (progress.phase === "warning" ? onWarning(progress) : onProgress(progress)),
      });
      const logLines = result.tuning.lines?.slice(-SHOWN_LOG_LINES) ?? [];
      for (const line of logLines) context.terminal.note(quoteLogLine(line));
      return result;
    },
    describeProgress: progressDescriber(given.verbose),
    endLines: resultLines,
  });
}

function quoteLogLine(line: string): string {
  return `  | ${line}`;
}

function progressDescriber(isVerbose = false): (progress: TunerProgress) => ProgressUpdate | undefined {
  // Only a trial's first event names it.
  let trialLabel = "";
  let longestTrialMs = 0;
  return (progress) => {
    switch (progress.phase) {
      case "resumed":
        return { note: `Resuming ${progress.trials} trials in ${progress.folder}; --fresh starts again.` };
      case "launching": {
        const launchesLeft = Math.max(1, progress.mostLaunches - progress.number + 1);
        const time = longestTrialMs > 0 ? `, or ${formatExpectedTime(launchesLeft * longestTrialMs)}` : "";
        trialLabel = `[${progress.number}] ${progress.flag} ${progress.value}`;
        return {
          note: isVerbose ? progress.command : undefined,
          status: `${trialLabel}: starting with a pool of ${progress.poolTokens} tokens; up to ${launchesLeft} launches left${time}`,
        };
      }
      case "log":
        return isVerbose ? { note: quoteLogLine(progress.line) } : undefined;
      case "probing":
        return { status: `${trialLabel}: ready; sending ${progress.promptTokens} tokens` };
      case "ended": {
        const { outcome, durationS, message } = progress.trial;
        longestTrialMs = Math.max(longestTrialMs, 1000 * durationS);
        const reason = message ? `: ${message}` : "";
        return { note: `${trialLabel}: ${outcome} after ${durationS.toFixed(1)} s${reason}` };
      }
      case "warning":
        return undefined;
    }
  };
}
