import { type ProgressUpdate, type RankedContext, runTool, type ToolHooks } from "@llmkit/cli-kit";
import { planServingBenchmark, runServingBenchmark, type ServingProgress } from "@llmkit/load";
import type { ResultDocument } from "@llmkit/results";
import type { Simulator } from "@llmkit/simulator";
import type { CommandOptions } from "./flags.js";
import { openLineOutputs, withRankFiles } from "./line-outputs.js";
import { libraryOptionsOf } from "./options.js";
import { caseLines, planLines, sglangTableLines, sweepLines } from "./summary.js";

/** With no total to count towards, the count is rounded down to this, so that a log gets few lines. */
const STATUS_STEP = 100;

export async function measure(given: CommandOptions, rankedContext: RankedContext): Promise<number> {
  const context = withRankFiles(given, rankedContext);
  const options = { ...libraryOptionsOf(given), signal: context.signal, ranks: context.ranks };
  const plan = planServingBenchmark(options);
  const lineOutputs = await openLineOutputs(given, context);

  async function run({ onProgress, onCase }: ToolHooks<ServingProgress>): Promise<ResultDocument> {
    const simulator = given.simulate ? await startSimulator(given) : undefined;
    const document = await runServingBenchmark({
      ...options,
      baseUrl: simulator?.url ?? options.baseUrl,
      onProgress,
      onRecord: lineOutputs.addRecord,
      onCase(documentSoFar) {
        lineOutputs.addCases(documentSoFar);
        return onCase(documentSoFar);
      },
    }).finally(() => simulator?.close());
    lineOutputs.addCases(document);
    return document;
  }

  const exitCode = await runTool(context, {
    dryRun: { plan: async () => plan, lines: () => planLines(plan, options) },
    run,
    describeProgress,
    caseLines(document, index) {
      const result = document.cases[index];
      return given.sglangTable ? sglangTableLines(document, result) : caseLines(result);
    },
    endLines: ({ cases }) => sweepLines(cases),
  });
  await lineOutputs.close();
  return exitCode;
}

async function startSimulator({
  servedModelName,
  model,
}: CommandOptions): Promise<Pick<Simulator, "url" | "close">> {
  const { spawnSimulator } = await import("@llmkit/simulator");
  return spawnSimulator({ model: servedModelName ?? model });
}

function describeProgress(progress: ServingProgress): ProgressUpdate | undefined {
  if (progress.phase === "probing") return { note: `Probing ${progress.url}...` };
  if (progress.phase !== "measuring") return undefined;
  const { done, total, elapsedMs, durationMs } = progress;
  const label = progress.repeat === 0 ? progress.case : `${progress.case}, repeat ${progress.repeat + 1}`;
  const step = `Running ${label}...`;
  if (total !== undefined) return { step, bar: { label, done, total } };
  if (durationMs === undefined) {
    return { step, status: `${label}: ${Math.floor(done / STATUS_STEP) * STATUS_STEP}+ done` };
  }
  const elapsedS = Math.floor(Math.min(elapsedMs, durationMs) / 1000);
  return { step, bar: { label: `${label}, seconds`, done: elapsedS, total: Math.ceil(durationMs / 1000) } };
}
