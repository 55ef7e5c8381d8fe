// What the command prints around a report: its plan, its progress, and what to do next.
import type { CapturePlan, CaptureProgress, CaptureReport } from "@llmkit/capture";
import { formatExpectedTime, type ProgressUpdate } from "@llmkit/cli-kit";

const EXPECTATIONS = { serves: [], "may-crash": ["may crash"], "start-failure": ["must fail to start"] };

/** The servers' commands, as a shell script with comments. */
export function planLines({ baseline, experiments, leftOut }: CapturePlan): string[] {
  const lines: string[] = [];
  for (const { name, command, expect, clients } of experiments) {
    lines.push(`# ${name}: ${[...clients, ...EXPECTATIONS[expect]].join(", ") || "must start"}`);
    if (command) lines.push(command);
  }
  for (const name of leftOut) lines.push(`# ${name}: left out, since it needs a server of its own`);
  const starts = experiments.filter(({ command }) => command).length;
  return [...lines, `# ${starts} server starts; the baseline is ${baseline}`];
}

export function describeProgress(progress: CaptureProgress): ProgressUpdate | undefined {
  if (progress.phase === "fetching") return { note: `Fetching ${progress.model}...` };
  const note = (text: string): ProgressUpdate => ({ note: `[${progress.experiment}] ${text}` });
  switch (progress.phase) {
    case "starting": {
      const { index, total, leftMs } = progress;
      const left = leftMs ? `, about ${formatExpectedTime(leftMs)} left` : "";
      return note(`starting, ${index + 1} of ${total}${left}`);
    }
    case "running": {
      const { client, done, total } = progress;
      if (done === undefined) return note(client);
      return total ? { bar: { label: client, done, total } } : undefined;
    }
    case "ended":
      if (progress.resumed) return note("kept from the earlier run");
      return note(`${progress.error ? "failed" : "done"} after ${progress.durationS.toFixed(1)} s`);
  }
}

/** Says where the recording is, and what can be done with it. */
export function nextStepLine(
  { verdict, isBaseline, recorded, failures }: CaptureReport,
  folder: string,
): string {
  if (isBaseline) return `The baseline is in ${folder}.`;
  if (verdict === "interrupted" || failures.length > 0) {
    return `The baseline is unchanged. What ran is in ${folder}, and --resume continues it.`;
  }
  if (!recorded) return `The new recording is in ${folder}.`;
  const condition = verdict === "failed" ? "if the change is right, " : "";
  return `The baseline is unchanged. The new recording is in ${folder}; ${condition}accept makes it the baseline.`;
}
