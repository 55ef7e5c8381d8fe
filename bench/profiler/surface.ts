// Checks the profiler's fitted surface against the simulator's known timing formula.
import { type ProfileResult, profileOptions, runProfile } from "@llmkit/profiler";
import { spawnSimulator } from "@llmkit/simulator";
import { fitSurface } from "../../packages/profiler/src/surface/fit.js";
import type { ItlSample } from "../../packages/profiler/src/surface/trend.js";
import { sweepAdaptively } from "../../packages/profiler/src/sweep/adaptive.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { errorsOf, percent, rootMeanSquare } from "./errors.js";

const speed = {
  decodeBaseMs: 2,
  decodeMsPerSequence: 0.04,
  decodeMsPerKvToken: 0.00002,
  prefillMsPerToken: 0.01,
};
const DEFAULT_OSL = profileOptions.osl.default;
const ALLOWED_POINT_ERROR = 0.02;
const limits = { kvTokens: 131_072, contextLength: 8192, maxRunning: 96 };

const trueItl = (batch: number, context: number): number =>
  speed.decodeBaseMs + batch * (speed.decodeMsPerSequence + context * speed.decodeMsPerKvToken);

/** The simulator's ITL at every batch that fits, for 30 mean contexts that span the default grid. */
function trueSurface(): ItlSample[] {
  const samples: ItlSample[] = [];
  for (let row = 0; row < 30; row++) {
    const context = 350 + 220 * row;
    const maxBatch = Math.min(limits.maxRunning, limits.kvTokens / (context + DEFAULT_OSL / 2));
    for (let batch = 1; batch <= maxBatch; batch++) {
      samples.push({ batch, context, itlMs: trueItl(batch, context) });
    }
  }
  return samples;
}

function pointsOf({ cases }: ProfileResult): ItlSample[] {
  return cases.map(({ params: { isl, osl, concurrency }, metrics }) => ({
    batch: Number(concurrency),
    context: Number(isl) + Number(osl) / 2,
    itlMs: metrics.itl_ms.value,
  }));
}

/** The default sweep of the batching simulator, and an adaptive one that takes half of the same points. */
export async function checkSurface(): Promise<Comparison[]> {
  const simulator = await spawnSimulator({ timing: "batching", ...speed, ...limits });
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
  const truth = trueSurface();
  const ofFull = rootMeanSquare(errorsOf(truth, fitSurface(full).itlAt));
  const ofHalf = rootMeanSquare(errorsOf(truth, fitSurface(half).itlAt));
  return [
    {
      name: "worst point",
      figures: `${percent(worst)} off, of ${full.length}`,
      ratios: [ALLOWED_POINT_ERROR / worst],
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
