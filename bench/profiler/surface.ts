import { type ProfileResult, runProfile } from "@llmkit/profiler";
import { spawnSimulator } from "@llmkit/simulator";
import { fitSurface } from "../../packages/profiler/src/surface/fit.js";
import type { ItlSample } from "../../packages/profiler/src/surface/trend.js";
import { sweepAdaptively } from "../../packages/profiler/src/sweep/adaptive.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { errorsOf, percent, rootMeanSquare } from "./errors.js";

const engine = {
  decodeBaseMs: 2,
  decodeMsPerSequence: 0.04,
  decodeMsPerKvToken: 0.00002,
  prefillMsPerToken: 0.01,
};
const limits = { kvTokens: 131_072, contextLength: 8192, maxRunning: 96 };

const trueItl = (batch: number, context: number): number =>
  engine.decodeBaseMs + batch * (engine.decodeMsPerSequence + context * engine.decodeMsPerKvToken);

function pointsOf({ cases }: ProfileResult): ItlSample[] {
  return cases.map(({ params: { isl, osl, concurrency }, metrics }) => ({
    batch: Number(concurrency),
    context: Number(isl) + Number(osl) / 2,
    itlMs: metrics.itl_ms.value,
  }));
}

/** The default sweep of the batching simulator, and an adaptive one that takes half of the same points. */
export async function checkSurface(): Promise<Comparison[]> {
  const simulator = await spawnSimulator({ timing: "batching", ...engine, ...limits });
  const full = await inTempFolder(async (workDir) =>
    pointsOf(await runProfile({ baseUrl: simulator.url, workDir })),
  ).finally(() => simulator.close());
  const half: ItlSample[] = [];
  const take = async (point: ItlSample): Promise<number> => {
    half.push(point);
    return point.itlMs;
  };
  await sweepAdaptively(() => full, take, { targetError: 0, maxPoints: full.length / 2 });

  const worst = Math.max(
    ...full.map(({ batch, context, itlMs }) => Math.abs(itlMs / trueItl(batch, context) - 1)),
  );
  const everywhere = Array.from({ length: 30 }, (_, row) => 350 + 220 * row).flatMap((context) =>
    Array.from({ length: Math.min(limits.maxRunning, limits.kvTokens / (context + 250)) }, (_, at) => ({
      batch: at + 1,
      context,
      itlMs: trueItl(at + 1, context),
    })),
  );
  const [ofFull, ofHalf] = [full, half].map((points) =>
    rootMeanSquare(errorsOf(everywhere, fitSurface(points).itlAt)),
  );
  return [
    {
      name: "worst point",
      figures: `${percent(worst)} off, of ${full.length}`,
      ratios: [0.02 / worst],
      target: 1,
    },
    {
      name: "adaptive",
      figures: `${percent(ofHalf)} with ${half.length} points, ${percent(ofFull)} with ${full.length}`,
      ratios: [ofFull / ofHalf],
      target: 1,
    },
  ];
}
