// The section on cost against latency: what each plan of `llmkit size` gains from more replicas.
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { formatCount, formatFigure } from "../format.js";
import { MAX_SERIES, subsetNote } from "../legend.js";
import type { Block, Plot } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

export function costPlots({ document }: DetailedRun): Block[] {
  const { deployments } = readExtras(document);
  if (!deployments || deployments.plans.length === 0) return [];
  return [costPlot(deployments, "ITL", "itlMs"), costPlot(deployments, "TTFT", "ttftMs")];
}

function costPlot(
  { plans, percentile }: Extras["deployments"],
  latency: string,
  key: "itlMs" | "ttftMs",
): Plot {
  const drawn = plans.slice(0, MAX_SERIES);
  const costLabel = plans[0].cost ? "Cost of a million tokens" : "GPUs";
  return {
    kind: "plot",
    title: `${costLabel} against ${latency}`,
    sources: ["estimated"],
    x: { label: `${latency} p${percentile} (ms)`, scale: "linear" },
    y: { label: costLabel, scale: "linear" },
    note: subsetNote(drawn, plans, "plans"),
    series: drawn.map(({ name, curve }) => ({
      name,
      hasDots: true,
      lines: [
        curve.map((point) => ({
          x: point[key],
          y: point.costPerMillionTokens ?? point.gpus,
          hint: `${name}: ${formatCount(point.gpus, "GPU")}, ${formatFigure(point[key])} ms`,
        })),
      ],
    })),
  };
}
