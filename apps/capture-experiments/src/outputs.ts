import { type CaptureReport, formatReport } from "@llmkit/capture";
import { exitCodes, hasFindings, openOutput, type Terminal } from "@llmkit/cli-kit";
import { messageOf } from "@llmkit/core";
import { formatResult, maskResult } from "@llmkit/results";
import type { OutputFlags } from "./flags.js";

/** Which parts of a report are worth the loss of an earlier file. */
export interface Worth {
  /** What `--junit` and `--markdown` show. */
  verdict: boolean;
  /** What `--output` keeps. */
  timings: boolean;
}

/** Checks the files now, and returns what shows and saves a report and gives the exit code. */
export async function openOutputs(
  args: OutputFlags,
  inputs: readonly string[],
  terminal: Terminal,
): Promise<(report: CaptureReport, worth: Worth) => Promise<number>> {
  const junit = await openOutput({ flag: "junit", args, inputs, terminal });
  const markdown = await openOutput({ flag: "markdown", args, inputs, terminal });
  const output = await openOutput({ flag: "output", args, inputs, terminal });

  return async (report, worth) => {
    for (const warning of report.warnings)
      terminal.note(`warning: ${warning.case ? `${warning.case}: ` : ""}${warning.message}`);
    const { result, ...capture } = report;
    const documentText = (): string => formatResult(maskResult({ ...result, capture }, terminal.masker));
    if (args.json) terminal.write(documentText());
    else terminal.print(formatReport(report).trimEnd().split("\n"));

    let exitCode = exitCodeOf(report, args.strict ?? false);
    const onError = (error: unknown): void => {
      terminal.note(`error: ${messageOf(error)}`);
      exitCode = exitCodes.failed;
    };
    await junit?.save(formatReport(report, "junit"), worth.verdict).catch(onError);
    await markdown?.save(formatReport(report, "markdown"), worth.verdict).catch(onError);
    await output?.save(documentText(), worth.timings).catch(onError);
    return exitCode;
  };
}

export function worthOfRun({ verdict, recorded, failures, result }: CaptureReport): Worth {
  const ranWhole = verdict !== "skipped" && verdict !== "interrupted" && failures.length === 0;
  // The time that a server took to start does not make up for requests that all failed.
  const cases = result.cases.filter(({ params }) => params.client !== "log");
  const timings = ranWhole || (cases.length > 0 && hasFindings({ ...result, cases }));
  // A server that no longer works is a check's finding, and must not leave an earlier pass on show.
  const isFailedCheck = verdict === "failed" && recorded !== undefined;
  return { verdict: timings || isFailedCheck, timings };
}

function exitCodeOf({ verdict, inconclusive }: CaptureReport, strict: boolean): number {
  if (verdict === "interrupted" || verdict === "failed") return exitCodes[verdict];
  if (verdict === "inconclusive") return exitCodes.cannotTell;
  return strict && inconclusive ? exitCodes.cannotTell : exitCodes.done;
}
