import { type CaptureReport, formatReport } from "@llmkit/capture";
import { exitCodes, type Terminal, UsageError } from "@llmkit/cli-kit";
import { formatResult } from "@llmkit/results";
import { checkWritable, messageOf, writeFileAtomic } from "@llmkit/system";
import type { OutputFlags } from "./flags.js";

const formats = {
  junit: (report: CaptureReport) => formatReport(report, "junit"),
  markdown: (report: CaptureReport) => formatReport(report, "markdown"),
  output: documentText,
};

/** Checks the files now, and returns what shows and saves a report and gives the exit code. */
export async function openOutputs(
  args: OutputFlags,
  terminal: Terminal,
): Promise<(report: CaptureReport) => Promise<number>> {
  const wanted = (Object.keys(formats) as (keyof typeof formats)[]).flatMap((flag) =>
    args[flag] ? [{ flag, file: args[flag] }] : [],
  );
  const files: string[] = [];
  for (const { flag, file } of wanted) {
    const { isStream } = await checkWritable(file).catch((cause) => {
      throw new UsageError(`${messageOf(cause)} (--${flag})`, { cause });
    });
    if (files.includes(file) && !isStream)
      throw new UsageError("--junit, --markdown and --output must each name a file of its own");
    files.push(file);
  }

  return async (report) => {
    for (const warning of report.warnings)
      terminal.note(`warning: ${warning.case ? `${warning.case}: ` : ""}${warning.message}`);
    if (args.json) terminal.write(documentText(report));
    else terminal.print(formatReport(report).trimEnd().split("\n"));
    let exitCode = exitCodeOf(report, args.strict ?? false);
    for (const { flag, file } of wanted) {
      await writeFileAtomic(file, formats[flag](report)).catch((error) => {
        terminal.note(`error: ${messageOf(error)} (--${flag})`);
        exitCode = exitCodes.failed;
      });
    }
    return exitCode;
  };
}

function documentText({ result, ...capture }: CaptureReport): string {
  return formatResult(Object.assign({ ...result }, { capture }));
}

function exitCodeOf({ verdict, inconclusive }: CaptureReport, strict: boolean): number {
  if (verdict === "interrupted" || verdict === "failed") return exitCodes[verdict];
  return strict && inconclusive ? exitCodes.cannotTell : exitCodes.done;
}
