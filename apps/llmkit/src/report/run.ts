import { dirname, extname, relative, sep } from "node:path";
import {
  type CommandContext,
  exitCodes,
  type GivenOptions,
  openOutput,
  type Terminal,
  UsageError,
} from "@llmkit/cli-kit";
import { path } from "@llmkit/core";
import { type ReportFormat, type ReportInput, renderReport } from "@llmkit/report";
import { findResultFiles, loadAnyResult, type ResultDocument, ResultError } from "@llmkit/results";
import type { reportFlags } from "./flags.js";

type ReportFlags = GivenOptions<typeof reportFlags>;
type LoadOutcome = { document: ResultDocument } | { error: unknown };

/** The format that each value of --format, and each ending of --output, stands for. */
const FORMATS = new Map<string, ReportFormat>([
  ["html", "html"],
  ["htm", "html"],
  ["markdown", "markdown"],
  ["md", "markdown"],
  ["csv", "csv"],
]);

/** Fewer files are read too quickly to need a progress bar. */
const MAX_FILES_WITHOUT_PROGRESS = 100;

export async function report(options: ReportFlags, context: CommandContext): Promise<number> {
  const { terminal, signal } = context;
  const format = formatOf(options);
  const files = await findResultFiles(options.files.map(toAbsolutePath));
  const output = await openOutput(context, { flag: "output", path: options.output, inputs: files });
  const text = await renderReport(readInputs(files, options, terminal), { ...options, format, signal });
  if (output) {
    await output.save(text, true);
    terminal.note(`wrote ${options.output}`);
  } else {
    terminal.write(text);
  }
  return exitCodes.done;
}

function formatOf({ formatName, output }: ReportFlags): ReportFormat {
  const ending = output && extname(output).slice(1).toLowerCase();
  const format = FORMATS.get(formatName ?? ending ?? "markdown");
  if (!format) {
    throw new UsageError("--output must end in .html, .md or .csv; for another name, add --format");
  }
  return format;
}

function toAbsolutePath(typed: string): string {
  const absolute = path.parse(typed);
  if (!absolute) throw new UsageError("FILES must be files or folders; for a pipe, use /dev/stdin");
  return absolute;
}

/** Gives the files one at a time, so that only a few are in memory at once. */
async function* readInputs(
  files: string[],
  { skipUnreadable }: ReportFlags,
  terminal: Terminal,
): AsyncGenerator<ReportInput> {
  // Files are named from here, so that a report which is passed around does not show where they lay.
  const folder = commonFolder(files);
  let next = tryLoad(files[0]);
  for (const [at, file] of files.entries()) {
    if (files.length > MAX_FILES_WITHOUT_PROGRESS) terminal.progress("results", at, files.length);
    const current = next;
    // The next file is read while this one is parsed.
    if (at + 1 < files.length) next = tryLoad(files[at + 1]);
    const outcome = await current;
    const label = relative(folder, file);
    if ("document" in outcome) {
      yield { label, document: outcome.document };
    } else if (skipUnreadable && outcome.error instanceof ResultError) {
      terminal.note(`warning: ${outcome.error.message}`);
      yield { label, unreadable: outcome.error.message.replaceAll(file, "it") };
    } else {
      throw outcome.error;
    }
  }
}

/** Never rejects, since a file that is read ahead has nothing awaiting it yet. */
async function tryLoad(file: string): Promise<LoadOutcome> {
  try {
    return { document: await loadAnyResult(file) };
  } catch (error) {
    return { error };
  }
}

function commonFolder(files: string[]): string {
  let folder = dirname(files[0]);
  while (folder !== dirname(folder) && !files.every((file) => file.startsWith(folder + sep))) {
    folder = dirname(folder);
  }
  return folder;
}
