// The section on cost against latency: what each plan of `llmkit size` gains from more replicas.
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { formatCount, formatFigure, joinPresent } from "../format.js";
import { COLOUR_COUNT, shareAmongPlots, subsetNote } from "../legend.js";
import type { Block, Plot } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

export function costPlots({ document }: DetailedRun): Block[] {
  const { deployments } = readExtras(document);
  if (!deployments || deployments.plans.length === 0) return [];
  return [...latencyPlots(deployments, "ITL", "itlMs"), ...latencyPlots(deployments, "TTFT", "ttftMs")];
}

function latencyPlots(
  { plans, percentile }: Extras["deployments"],
  latency: string,
  key: "itlMs" | "ttftMs",
): Plot[] {
  const groups = shareAmongPlots(plans, COLOUR_COUNT);
  const costLabel = plans[0].cost ? "Cost of a million tokens" : "GPUs";
  return groups.map((drawn) => ({
    kind: "plot",
    title: `${costLabel} against ${latency}`,
    sources: ["estimated"],
    x: { label: `${latency} p${percentile} (ms)`, scale: "linear" },
    y: { label: costLabel, scale: "linear" },
    note: subsetNote(groups.flat(), plans, "plans"),
    series: drawn.map(({ name, curve }) => ({
      name,
      hasDots: true,
      lines: [
        curve.map((point) => ({
          x: point[key],
          y: point.costPerMillionTokens ?? point.gpus,
          hint: joinPresent(
            [
              formatCount(point.gpus, "GPU"),
              `${formatFigure(point[key])} ms`,
              point.costPerMillionTokens !== undefined &&
                `${formatFigure(point.costPerMillionTokens)} for a million tokens`,
            ],
            ", ",
          ),
        })),
      ],
    })),
  }));
}
