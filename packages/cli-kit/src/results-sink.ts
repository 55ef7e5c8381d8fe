import type { ResultDocument, Warning } from "@llmkit/results";
import { checkWritable, messageOf } from "@llmkit/system";
import { type ErrorPolicy, explainError } from "./command.js";
import { exitCodeOf, exitCodes, UsageError } from "./exit.js";
import type { Terminal } from "./terminal.js";

export interface SinkOptions {
  json?: boolean;
  output?: string;
  strict?: boolean;
  /** Gets the message of a document that ends with an error. */
  onError?(message: string): void;
}

/** Shows and saves a result document as it grows. */
export interface ResultSink {
  /** Shows the document's next warning before there is a document. */
  warn(warning: Warning): void;
  /** After each case. */
  update(document: ResultDocument): Promise<void>;
  /** Once, at the end. Returns the exit code. */
  finish(document: ResultDocument): Promise<number>;
}

export interface Presenter extends Pick<ErrorPolicy, "flagNames"> {
  /** Lines for the case at `index`. */
  showCase(document: ResultDocument, index: number): string[];
  /** Lines after the last case. */
  showEnd?(document: ResultDocument): string[];
}

/** Checks `--output` now, so that no measurement is made only to be lost. */
export async function openSink(
  options: SinkOptions,
  terminal: Terminal,
  presenter: Presenter,
): Promise<ResultSink> {
  const { json, output, strict = false } = options;
  // Here, so that --help does not wait for it.
  const { formatResult, saveResult } = await import("@llmkit/results");
  const target =
    output === undefined
      ? undefined
      : await checkWritable(output).catch((cause) => {
          throw new UsageError(`${messageOf(cause)} (--output)`, { cause });
        });
  let shownCases = 0;
  let shownWarnings = 0;
  const warn = (warning: Warning): void => {
    terminal.note(`warning: ${warning.case ? `${warning.case}: ` : ""}${warning.message}`);
    shownWarnings++;
  };
  const show = (document: ResultDocument): void => {
    for (; shownCases < document.cases.length; shownCases++) {
      if (!json) terminal.print(presenter.showCase(document, shownCases));
    }
    for (const warning of document.warnings.slice(shownWarnings)) warn(warning);
  };

  return {
    warn,
    async update(document) {
      show(document);
      // Marked, in case the process is killed before the end. If saving fails, `finish` tries again and says so.
      const error = { code: "unfinished", message: "the run had not ended when this was saved" };
      if (output && !target?.isStream)
        await saveResult(output, { ...document, error }).catch(() => undefined);
    },
    async finish(document) {
      show(document);
      if (json) terminal.write(formatResult(document));
      else terminal.print(presenter.showEnd?.(document) ?? []);
      if (document.error) {
        options.onError?.(document.error.message);
        const kept = document.cases.some(({ metrics }) => metrics.completed?.value !== 0)
          ? "; the figures so far are kept"
          : "";
        terminal.note(
          explainError(Object.assign(new Error(document.error.message), document.error), presenter).line +
            kept,
        );
      }
      try {
        if (output) await saveResult(output, document);
      } catch (error) {
        terminal.note(
          `error: ${messageOf(error)} (--output)${json ? "" : "; the result document follows on stdout"}`,
        );
        if (!json) terminal.write(formatResult(document));
        return exitCodes.failed;
      }
      return exitCodeOf(document, strict);
    },
  };
}
