import { type RankedContext, runTool, type ToolHooks } from "@llmkit/cli-kit";
import { planServingBenchmark, runServingBenchmark, type ServingProgress } from "@llmkit/load";
import type { ResultDocument } from "@llmkit/results";
import type { Simulator } from "@llmkit/simulator";
import type { CommandOptions } from "./flags.js";
import { openLineOutputs, withRankFiles } from "./line-outputs.js";
import { libraryOptionsOf } from "./options.js";
import { describeProgress } from "./progress.js";
import { caseLines, planLines, sglangTableLines, sweepLines } from "./summary.js";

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
    describeProgress: (progress) => describeProgress(plan, progress),
    caseLines(document, index) {
      const result = document.cases[index];
      return given.sglangTable ? sglangTableLines(document, result) : caseLines(result);
    },
    endLines: ({ cases }) => sweepLines(cases, given.searchPercentile),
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
