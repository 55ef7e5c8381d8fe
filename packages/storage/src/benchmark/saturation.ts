import type { ResultDocument } from "@llmkit/results";
import { directions } from "./metrics.js";
import type { Saturation, Workload } from "./options.js";

const NEAR_BEST = 0.9;

export function findSaturation({
  cases,
  warnings,
}: Pick<ResultDocument, "cases" | "warnings">): Saturation[] {
  const bound = new Set(
    warnings
      .filter(({ code }) => code === "client-bound" || code === "page-cache")
      .map((warning) => warning.case),
  );
  const sweeps = new Map<string, typeof cases>();
  for (const each of cases.filter(({ complete }) => complete)) {
    const key = `${each.params.workload} ${each.params.pageBytes}`;
    sweeps.set(key, [...(sweeps.get(key) ?? []), each]);
  }
  return [...sweeps.values()].flatMap((sweep) =>
    directions.flatMap((direction): Saturation[] => {
      const points = sweep
        .filter(({ metrics }) => metrics[`${direction}_gib_per_s`])
        .map(({ name, params, metrics }) => ({
          name,
          depth: Number(params.entries) * Number(params.numjobs),
          gibPerS: metrics[`${direction}_gib_per_s`].value,
        }))
        .sort((a, b) => a.depth - b.depth || b.gibPerS - a.gibPerS);
      const deepest = points.at(-1)?.depth;
      if (deepest === points[0]?.depth) return [];
      const best = Math.max(...points.map(({ gibPerS }) => gibPerS));
      const near = points.filter(({ gibPerS }) => gibPerS >= NEAR_BEST * best);
      const { depth, gibPerS } = near[0];
      const saturated = depth !== deepest && near.some(({ name }) => !bound.has(name));
      const { workload, pageBytes } = sweep[0].params as { workload: Workload; pageBytes: number };
      return [{ workload, pageBytes, direction, depth, gibPerS, saturated }];
    }),
  );
}
