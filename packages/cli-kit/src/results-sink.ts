import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { messageOf, writeFileAtomic } from "@llmkit/core";
import type { ResultDocument, Warning } from "@llmkit/results";
import { type CommandContext, errorLine } from "./command/run.js";
import { exitCodeOf, exitCodes } from "./exit.js";
import { Checkpoints } from "./outputs/checkpoints.js";
import { openOutput } from "./outputs/output-file.js";

/** Shows and saves a result document as it grows. */
export interface ResultSink {
  /** Shows the document's next warning before there is a document. */
  warn(warning: Warning): void;
  /** After each case. */
  update(document: ResultDocument): Promise<void>;
  /** Once, at the end. Returns the exit code. */
  finish(document: ResultDocument): Promise<number>;
}

export interface SinkOptions {
  /** Files and folders that the command reads, and that no flag names. */
  inputs?: readonly string[];
  /** Lines for the case at `index`. */
  showCase(document: ResultDocument, index: number): string[];
  /** Lines after the last case. */
  showEnd?(document: ResultDocument): string[];
}

const UNFINISHED = { code: "unfinished", message: "the run had not ended when this was saved" };

/** Checks `--output` now, so that no measurement is made only to be lost. */
export async function openSink(context: CommandContext, options: SinkOptions): Promise<ResultSink> {
  const { terminal } = context;
  const { json, output, strict = false } = context.common;
  // The package is loaded only now, so that --help does not wait for it.
  const { formatResult, maskResult } = await import("@llmkit/results");
  const file = await openOutput(context, { flag: "output", path: output, inputs: options.inputs });
  const copyFolder = takeCopyFolder();
  const checkpoints = new Checkpoints();

  let shownCases = 0;
  let shownWarnings = 0;
  const warn = (warning: Warning): void => {
    terminal.note(`warning: ${warning.case ? `${warning.case}: ` : ""}${warning.message}`);
    shownWarnings++;
  };
  const show = (document: ResultDocument): void => {
    for (; shownCases < document.cases.length; shownCases++) {
      if (!json) terminal.print(options.showCase(document, shownCases));
    }
    for (const warning of document.warnings.slice(shownWarnings)) warn(warning);
  };

  return {
    warn,
    async update(document) {
      show(document);
      const unfinished = { ...document, error: UNFINISHED };
      if (!file || file.isStream || !hasFindings(unfinished)) return;
      // If saving fails, `finish` tries again and says so.
      const save = (): Promise<void> => {
        const text = formatResult(maskResult(unfinished, terminal.masker));
        return file.save(text, true).catch(() => undefined);
      };
      await checkpoints.saveIfDue(document.cases.length, save);
    },
    async finish(document) {
      show(document);
      const isWorthKeeping = hasFindings(document);
      const masked = maskResult(document, terminal.masker);
      const text = json || file || copyFolder ? formatResult(masked) : "";
      if (json) terminal.write(text);
      else terminal.print(options.showEnd?.(masked) ?? []);
      if (document.error) {
        context.onError?.(document.error.message);
        const kept = isWorthKeeping ? "; the figures so far are kept" : "";
        terminal.note(errorLine(document.error, context.flagLabels) + kept);
      }
      try {
        await file?.save(text, isWorthKeeping);
        if (copyFolder) await writeFileAtomic(join(copyFolder, `${Date.now()}-${randomUUID()}.json`), text);
      } catch (error) {
        terminal.note(`error: ${messageOf(error)}${json ? "" : "; the result document follows on stdout"}`);
        if (!json) terminal.write(text);
        return exitCodes.failed;
      }
      return exitCodeOf(document, strict);
    },
  };
}

/** Whether a document holds anything that is worth the loss of an earlier one. */
export function hasFindings({ cases, comparison, error }: ResultDocument): boolean {
  if (comparison) return comparison.cases.length > 0 || !error;
  if (cases.length === 0) return !error;
  return cases.some(({ metrics }) => Object.keys(metrics).length > 0 && metrics.completed?.value !== 0);
}

/**
 * `llmkit ab` names a folder in LLMKIT_RESULT_DIR, and so gets a benchmark's result however its command was typed.
 * The variable is removed, since a benchmark that this one starts is not what `ab` measures.
 */
function takeCopyFolder(): string | undefined {
  const folder = process.env.LLMKIT_RESULT_DIR;
  delete process.env.LLMKIT_RESULT_DIR;
  return folder || undefined;
}
