import { stat } from "node:fs/promises";
import { type CommandContext, exitCodes, runTool, UsageError } from "@llmkit/cli-kit";
import { findResultFiles, loadResult, mergeResults } from "@llmkit/results";
import type { MergeCommandOptions } from "./options.js";
import { caseLines, runLines } from "./summary.js";

export async function merge(options: MergeCommandOptions, context: CommandContext): Promise<number> {
  let hasSlowRank = false;
  const exitCode = await runTool(context, {
    async run() {
      const files = await findResultFiles(options.files);
      if (options.output) await refuseToReplaceRank(options.output);
      const document = await mergeResults(files, { ...options, signal: context.signal });
      hasSlowRank = (document.merge?.slowRanks.length ?? 0) > 0;
      return document;
    },
    caseLines: (document, index) => caseLines(document.cases[index]),
    endLines: runLines,
  });
  if (options.failOnSlow && hasSlowRank) return exitCodes.failed;
  // The ranks' run may have been interrupted, but this command was not.
  return exitCode === exitCodes.interrupted ? exitCodes.failed : exitCode;
}

async function refuseToReplaceRank(output: string): Promise<void> {
  // Reading a pipe or a terminal would wait for ever.
  const stats = await stat(output).catch(() => undefined);
  if (!stats?.isFile()) return;
  const existing = await loadResult(output).catch(() => undefined);
  if (existing && existing.worldSize > 1) {
    throw new UsageError(`--output must not replace a rank's result, and ${output} is rank ${existing.rank}`);
  }
}
