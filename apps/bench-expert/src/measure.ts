import { type ProgressUpdate, type RankedContext, runTool } from "@llmkit/cli-kit";
import {
  type BenchmarkProgress,
  type ExpertBenchmarkOptions,
  planExpertBenchmark,
  runExpertBenchmark,
} from "@llmkit/expert";
import { hottestLines } from "./layer-summary.js";
import { caseLines, planLines, sweepLines } from "./summary.js";

/** `--mode both` and `--mode client`. */
export function measure(given: ExpertBenchmarkOptions, context: RankedContext): Promise<number> {
  const options = { ...given, signal: context.signal, ranks: context.ranks };
  return runTool(context, {
    dryRun: { plan: () => planExpertBenchmark(options), lines: planLines },
    describeProgress,
    run: ({ onProgress, onCase }) => runExpertBenchmark({ ...options, onProgress, onCase }),
    caseLines: (document, index) => caseLines(document.cases[index]),
    endLines: ({ cases }) => [...hottestLines(cases), ...sweepLines(cases)],
  });
}

function describeProgress(progress: BenchmarkProgress): ProgressUpdate {
  switch (progress.phase) {
    case "starting-server":
      return { note: `Starting server on port ${progress.port}...` };
    case "server-started":
      return { note: `Server started on port ${progress.port}` };
    case "loading":
      return { bar: { label: "loading experts", done: progress.done, total: progress.total } };
    case "warm-up":
      return { note: "Warming up..." };
    case "reference": {
      const { done, total } = progress;
      return {
        note: done === 0 ? "Computing the reference answers..." : undefined,
        bar: total > 1 ? { label: "experts", done, total } : undefined,
      };
    }
    case "measuring": {
      const { done, total } = progress;
      return {
        note: done === 0 ? `Running ${total} requests, ${progress.case}...` : undefined,
        bar: { label: progress.case, done, total },
      };
    }
  }
}
