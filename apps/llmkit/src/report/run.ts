import { realpath } from "node:fs/promises";
import { dirname, extname, relative, sep } from "node:path";
import { type CommandContext, exitCodes, path, UsageError } from "@llmkit/cli-kit";
import { type ReportFormat, type ReportInput, renderReport } from "@llmkit/report";
import { findResultFiles, loadAnyResult, ResultError } from "@llmkit/results";
import { checkWritable, messageOf, writeFileAtomic } from "@llmkit/system";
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
  if (output) await checkOutput(output, files);

  const folder = commonFolder(files);
  async function* inputs(): AsyncGenerator<ReportInput> {
    for (const [at, file] of files.entries()) {
      if (files.length > 100) terminal.progress("results", at, files.length);
      const label = relative(folder, file);
      yield await loadAnyResult(file).then(
        (document) => ({ label, document }),
        (error) => {
          if (!(args["skip-unreadable"] && error instanceof ResultError)) throw error;
          terminal.note(`warning: ${error.message}`);
          return { label, unreadable: error.message.replaceAll(file, label) };
        },
      );
    }
  }
  const text = await renderReport(inputs(), { format, title, detail, signal });
  if (output) {
    await writeFileAtomic(output, text);
    terminal.note(`wrote ${output}`);
  } else terminal.write(text);
  return exitCodes.done;
}

async function checkOutput(output: string, files: string[]): Promise<void> {
  const [real, ...inputs] = await Promise.all(
    [output, ...files].map((file) => realpath(file).catch(() => file)),
  );
  if (inputs.includes(real)) throw new UsageError("--output must not be one of the files to report");
  await checkWritable(output).catch((cause) => {
    throw new UsageError(`${messageOf(cause)} (--output)`, { cause });
  });
}

/** Files are named from here, so that a report which is passed around does not show where they lay. */
function commonFolder(files: string[]): string {
  let folder = dirname(files[0]);
  while (folder !== dirname(folder) && !files.every((file) => file.startsWith(folder + sep)))
    folder = dirname(folder);
  return folder;
}
