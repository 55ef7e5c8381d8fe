import { dirname, extname, relative, sep } from "node:path";
import { type CommandContext, exitCodes, openOutput, path, UsageError } from "@llmkit/cli-kit";
import { type ReportFormat, type ReportInput, renderReport } from "@llmkit/report";
import { findResultFiles, loadAnyResult, type ResultDocument, ResultError } from "@llmkit/results";
import type { ReportFlags } from "./flags.js";

const formats = new Map<string, ReportFormat>([
  ["html", "html"],
  ["htm", "html"],
  ["markdown", "markdown"],
  ["md", "markdown"],
  ["csv", "csv"],
]);

export async function report(args: ReportFlags, { terminal, signal }: CommandContext): Promise<number> {
  const { output, title, detail } = args;
  const format = formats.get(args.format ?? (output ? extname(output).slice(1).toLowerCase() : "markdown"));
  if (!format)
    throw new UsageError("--output must end in .html, .md or .csv; for another name, add --format");
  const given = args.files.map((file) => path.parse(file));
  if (given.includes(undefined))
    throw new UsageError("FILES must be files or folders; for a pipe, use /dev/stdin");
  const files = await findResultFiles(given as string[]);
  const page = await openOutput({ flag: "output", args, inputs: files, terminal });

  const folder = commonFolder(files);
  async function* inputs(): AsyncGenerator<ReportInput> {
    let next = load(files[0]);
    for (const [at, file] of files.entries()) {
      if (files.length > 100) terminal.progress("results", at, files.length);
      const loading = next;
      // The next file is read while this one is parsed.
      if (at + 1 < files.length) next = load(files[at + 1]);
      const loaded = await loading;
      const label = relative(folder, file);
      if ("document" in loaded) yield { label, ...loaded };
      else if (args["skip-unreadable"] && loaded.error instanceof ResultError) {
        terminal.note(`warning: ${loaded.error.message}`);
        yield { label, unreadable: loaded.error.message.replaceAll(file, "it") };
      } else throw loaded.error;
    }
  }
  const text = await renderReport(inputs(), { format, title, detail, signal });
  if (page) {
    await page.save(text, true);
    terminal.note(`wrote ${output}`);
  } else terminal.write(text);
  return exitCodes.done;
}

function load(file: string): Promise<{ document: ResultDocument } | { error: unknown }> {
  return loadAnyResult(file).then(
    (document) => ({ document }),
    (error) => ({ error }),
  );
}

/** Files are named from here, so that a report which is passed around does not show where they lay. */
function commonFolder(files: string[]): string {
  let folder = dirname(files[0]);
  while (folder !== dirname(folder) && !files.every((file) => file.startsWith(folder + sep)))
    folder = dirname(folder);
  return folder;
}
