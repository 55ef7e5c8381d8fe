// Finds the knee of a sweep over depths: the smallest depth whose rate comes within 10% of the best. The device counts
// as saturated there only if a larger depth was tried, and if the storage itself set at least one of those rates.
import { groupBy, maxOf } from "@llmkit/core";
import type { Case, ResultDocument, Saturation, StorageWorkload } from "@llmkit/results";
import type { Direction } from "../engines/engine.js";
import { directions } from "./metrics.js";

const NEAR_BEST_SHARE = 0.9;
/** Under these warnings, something other than the storage may have set a case's rate. */
const OTHER_LIMIT_CODES = ["client-bound", "page-cache"];

export function findSaturation({
  cases,
  warnings,
}: Pick<ResultDocument, "cases" | "warnings">): Saturation[] {
  const otherLimits = warnings.filter(({ code }) => OTHER_LIMIT_CODES.includes(code));
  const otherwiseLimitedCases = new Set(otherLimits.map((warning) => warning.case));
  const completeCases = cases.filter(({ complete }) => complete);
  const sweeps = groupBy(completeCases, ({ params }) => [params.workload, params.pageBytes]);
  return sweeps.flatMap((sweep) =>
    directions.flatMap((direction) => findKnee(sweep, direction, otherwiseLimitedCases) ?? []),
  );
}

/** Gives undefined for a sweep with fewer than two depths. */
function findKnee(
  sweep: readonly Case[],
  direction: Direction,
  otherwiseLimitedCases: ReadonlySet<string | undefined>,
): Saturation | undefined {
  const rateName = `${direction}_gib_per_s`;
  const points = sweep
    .filter(({ metrics }) => metrics[rateName])
    .map(({ name, params, metrics }) => ({
      name,
      depth: Number(params.entries) * Number(params.numjobs),
      gibPerS: metrics[rateName].value,
    }))
    .sort((a, b) => a.depth - b.depth || b.gibPerS - a.gibPerS);
  const maxDepth = points.at(-1)?.depth;
  if (maxDepth === points[0]?.depth) return undefined;

  const bestGibPerS = maxOf(points.map(({ gibPerS }) => gibPerS));
  const nearBest = points.filter(({ gibPerS }) => gibPerS >= NEAR_BEST_SHARE * bestGibPerS);
  const { depth, gibPerS } = nearBest[0];
  const saturated = depth !== maxDepth && nearBest.some(({ name }) => !otherwiseLimitedCases.has(name));
  const { workload, pageBytes } = sweep[0].params as { workload: StorageWorkload; pageBytes: number };
  return { workload, pageBytes, direction, depth, gibPerS, saturated };
}
