import { stat } from "node:fs/promises";
import { type CommandContext, exitCodes, openSink, path, UsageError } from "@llmkit/cli-kit";
import { findResultFiles, loadResult, mergeResults } from "@llmkit/results";
import type { MergeFlags } from "./flags.js";
import { caseLines, runLines } from "./summary.js";

export async function merge(args: MergeFlags, { terminal, signal }: CommandContext): Promise<number> {
  const paths = args.files.map((given) => path.parse(given));
  if (paths.includes(undefined)) throw new UsageError("FILES must be files or folders");
  const sink = await openSink(args, terminal, {
    showCase: (document, index) => caseLines(document.cases[index]),
    showEnd: runLines,
  });
  const files = await findResultFiles(paths as string[]);
  if (args.output) await refuseRankFile(args.output);
  const document = await mergeResults(files, { tolerance: args.tolerance, signal });
  const exitCode = await sink.finish(document);
  const foundSlow = args["fail-on-slow"] && document.merge?.slowRanks.length;
  // The run may have been interrupted, but this command was not.
  return foundSlow || exitCode === exitCodes.interrupted ? exitCodes.failed : exitCode;
}

async function refuseRankFile(output: string): Promise<void> {
  const isFile = (await stat(output).catch(() => undefined))?.isFile();
  const existing = isFile ? await loadResult(output).catch(() => undefined) : undefined;
  if (existing && existing.worldSize > 1)
    throw new UsageError(`--output must not replace a rank's result, and ${output} is rank ${existing.rank}`);
}
