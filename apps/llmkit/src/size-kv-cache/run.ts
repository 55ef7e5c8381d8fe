// `llmkit size-kv-cache`: sizes a KV cache for a trace, and prints the answer.
import { type CommandContext, type ProgressUpdate, runTool } from "@llmkit/cli-kit";
import { type KvCacheOptions, type KvCacheProgress, type KvCacheResult, sizeKvCache } from "@llmkit/sizing";
import { curveLines, tierLines } from "./summary.js";

export function run(options: KvCacheOptions, context: CommandContext): Promise<number> {
  return runTool<never, KvCacheResult, KvCacheProgress>(context, {
    run: ({ onProgress }) => sizeKvCache({ ...options, onProgress, signal: context.signal }),
    describeProgress,
    endLines: (result) => [...curveLines(result), ...tierLines(result)],
  });
}

function describeProgress(progress: KvCacheProgress): ProgressUpdate {
  if (progress.step === "trace") return { status: `Read ${progress.requests} requests` };
  const done = Math.floor(100 * progress.share);
  return { bar: { label: `Measuring the disk (${progress.phase})`, done, total: 100 } };
}
