import {
  type CommandContext,
  type GivenOptions,
  type ProgressUpdate,
  type RankedContext,
  runTool,
  UsageError,
  withRanks,
} from "@llmkit/cli-kit";
import { typedInFolder } from "@llmkit/core";
import { rankPath } from "@llmkit/ranks";
import { planStorageBenchmark, runStorageBenchmark, type StorageProgress } from "@llmkit/storage";
import type { flags } from "./flags.js";
import { caseLines, endLines, planLines } from "./summary.js";
import { formatSpeedUp } from "./trace-summary.js";

const phaseLabels: Record<StorageProgress["phase"], string> = {
  test: "testing",
  fill: "filling",
  "warm-up": "warming up",
  write: "writing",
  read: "reading",
  mixed: "reading and writing",
  replay: "replaying",
  flush: "flushing",
};

export function measure(given: GivenOptions<typeof flags>, commandContext: CommandContext): Promise<number> {
  return withRanks("bench-storage", given, commandContext, (context) => {
    refuseOutputAtPath(given.path, context);
    const { signal, ranks } = context;
    const options = { ...given, path: given.path ?? typedInFolder(), signal, ranks };
    return runTool(context, {
      dryRun: { plan: () => planStorageBenchmark(options), lines: planLines },
      run: ({ onProgress, onCase }) => runStorageBenchmark({ ...options, onProgress, onCase }),
      describeProgress,
      caseLines: (document, index) => caseLines(document.cases[index]),
      endLines,
    });
  });
}

/** A new `--path` is the scratch file, which is removed at the end, and would take the result with it. */
function refuseOutputAtPath(path: string | undefined, { flags, ranks }: RankedContext): void {
  if (path === undefined) return;
  const ownPath = ranks ? rankPath(path, ranks.rankInfo.rank) : path;
  if (flags.output === ownPath) throw new UsageError("--output must not be the same as --path");
}

function describeProgress({
  case: name,
  phase,
  share,
  speedUp,
}: StorageProgress): ProgressUpdate | undefined {
  const label = speedUp ? `${phaseLabels[phase]} at ${formatSpeedUp(speedUp)}` : phaseLabels[phase];
  const bar = { label, done: Math.floor(100 * share), total: 100 };
  if (share === 0) return { note: `${name}: ${label}...`, bar };
  // A second update at 0% would start a new bar.
  return bar.done > 0 ? { bar } : undefined;
}
