// The course of every measuring command: check the output path, print the plan on a dry run, or else run with
// progress, show and save each case, and turn the result into an exit code.
import type { ResultDocument, Warning } from "@llmkit/results";
import { exitCodes } from "../exit.js";
import { openSink } from "../results-sink.js";
import { type ProgressUpdate, showProgress } from "./progress.js";
import type { CommandContext } from "./run.js";

/** The callbacks that a tool passes on to its library. */
export interface ToolHooks<Event> {
  onProgress(event: Event): void;
  /** Shows the new cases, and saves the document so far. */
  onCase(document: ResultDocument): Promise<void>;
  /** Shows the document's next warning before the document exists. */
  onWarning(warning: Warning): void;
}

export interface Tool<Plan, Result extends ResultDocument, Event> {
  /** Files and folders that the command reads, and that no flag names. `--output` must not be among them. */
  inputs?: readonly string[];
  /** For a command that has `--dry-run`. */
  dryRun?: {
    plan(hooks: ToolHooks<Event>): Promise<Plan>;
    lines(plan: Plan): string[];
  };
  run(hooks: ToolHooks<Event>): Promise<Result>;
  describeProgress?(event: Event): ProgressUpdate | undefined;
  /** The lines to print once the case at `index` is done. */
  caseLines?(document: Result, index: number): string[];
  /** The lines to print after the last case. */
  endLines?(document: Result): string[];
}

/** Returns the exit code. */
export async function runTool<Plan, Result extends ResultDocument, Event>(
  context: CommandContext,
  tool: Tool<Plan, Result, Event>,
): Promise<number> {
  const { terminal, common } = context;
  const sink = await openSink(context, {
    inputs: tool.inputs,
    showCase: (document, index) => tool.caseLines?.(document as Result, index) ?? [],
    showEnd: (document) => tool.endLines?.(document as Result) ?? [],
  });
  const hooks: ToolHooks<Event> = {
    onProgress: showProgress(terminal, (event) => tool.describeProgress?.(event)),
    onCase: sink.update,
    onWarning: sink.warn,
  };
  if (common.dryRun && tool.dryRun) {
    return showPlan(context, await tool.dryRun.plan(hooks), tool.dryRun.lines);
  }
  return sink.finish(await tool.run(hooks));
}

/** Ends a dry run: prints the plan for people, or as `{ plan }` under `--json`. Returns the exit code. */
export function showPlan<Plan>(
  { terminal, common }: CommandContext,
  plan: Plan,
  lines: (plan: Plan) => string[],
): number {
  if (common.json) terminal.writeJson({ plan });
  else terminal.print(lines(plan));
  return exitCodes.done;
}
