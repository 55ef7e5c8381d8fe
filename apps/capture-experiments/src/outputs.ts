// Shows a report, saves it in the files that the flags name, and turns it into an exit code.
import { type CaptureReport, formatReport } from "@llmkit/capture";
import { type CommandContext, exitCodes, type GivenOptions, hasFindings, openOutput } from "@llmkit/cli-kit";
import { messageOf } from "@llmkit/core";
import { type CaptureResult, formatResult, maskResult } from "@llmkit/results";
import type { outputFlags } from "./flags.js";

/** Which parts of a report are worth the loss of an earlier file. */
export interface WorthKeeping {
  /** What `--junit` and `--markdown` show. */
  verdict: boolean;
  /** What `--output` keeps. */
  timings: boolean;
}

/** Shows and saves a report, and gives the exit code. */
type FinishReport = (report: CaptureReport, worth: WorthKeeping) => Promise<number>;

/** Checks the files now, so that no run is made only to be lost. */
export async function openOutputs(
  { json, strict = false, junit, markdown, output }: GivenOptions<typeof outputFlags>,
  inputs: readonly string[],
  context: CommandContext,
): Promise<FinishReport> {
  const { terminal } = context;
  const junitFile = await openOutput(context, { flag: "junit", path: junit, inputs });
  const markdownFile = await openOutput(context, { flag: "markdown", path: markdown, inputs });
  const resultFile = await openOutput(context, { flag: "output", path: output, inputs });

  return async (report, worth) => {
    for (const warning of report.warnings) {
      terminal.note(`warning: ${warning.case ? `${warning.case}: ` : ""}${warning.message}`);
    }
    const { result, ...summary } = report;
    const document: CaptureResult = { ...result, capture: summary };
    const documentText = (): string => formatResult(maskResult(document, terminal.masker));
    if (json) terminal.write(documentText());
    else terminal.print(formatReport(report).trimEnd().split("\n"));

    let exitCode = exitCodeOf(report, strict);
    const onError = (error: unknown): void => {
      terminal.note(`error: ${messageOf(error)}`);
      exitCode = exitCodes.failed;
    };
    await junitFile?.save(formatReport(report, "junit"), worth.verdict).catch(onError);
    await markdownFile?.save(formatReport(report, "markdown"), worth.verdict).catch(onError);
    await resultFile?.save(documentText(), worth.timings).catch(onError);
    return exitCode;
  };
}

export function worthOfRun({ verdict, recorded, failures, result }: CaptureReport): WorthKeeping {
  const ranWhole = verdict !== "skipped" && verdict !== "interrupted" && failures.length === 0;
  // The time that a server took to start does not make up for requests that all failed.
  const cases = result.cases.filter(({ params }) => params.client !== "log");
  const timings = ranWhole || (cases.length > 0 && hasFindings({ ...result, cases }));
  // A server that no longer works is a check's finding, and must not leave an earlier pass on show.
  const isFailedCheck = verdict === "failed" && recorded !== undefined;
  return { verdict: timings || isFailedCheck, timings };
}

function exitCodeOf({ verdict, inconclusive }: CaptureReport, strict: boolean): number {
  if (verdict === "interrupted") return exitCodes.interrupted;
  if (verdict === "failed") return exitCodes.failed;
  if (verdict === "inconclusive" || (strict && inconclusive)) return exitCodes.cannotTell;
  return exitCodes.done;
}
