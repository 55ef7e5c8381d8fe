import { formatNumber, formatTable, metricShower, provenance } from "@llmkit/cli-kit";
import type { Case } from "@llmkit/results";

const BUSIEST_SHOWN = 3;

export function layerLine({ params, settings }: Case): string[] {
  const { numExperts, topK, routing, skew } = params;
  if (routing === undefined) return [];
  const drawn = `${routing} routing${skew === undefined ? "" : ` (${skew})`}`;
  return [
    `A request is one layer: top-${topK} of ${numExperts} experts, ${drawn}, protocol ${settings.protocol}, layers ${settings.layers}`,
  ];
}

export function loadLines(result: Case): string[] {
  const { experts, workers } = result.tables ?? {};
  if (!experts || !result.metrics.active_experts) return [];
  const show = metricShower(result);
  const busiest = experts.toSorted((a, b) => Number(b.tokens) - Number(a.tokens)).slice(0, BUSIEST_SHOWN);
  const rows = workers.map((row) => [
    `${row.address}${row.slowest ? " (slowest)" : ""}`,
    String(row.tokens),
    ...[row.latencyMeanMs, row.latencyP90Ms].map((ms) => formatNumber(ms as number | undefined)),
    `${Math.round(100 * Number(row.lastShare ?? 0))}%`,
  ]);
  return [
    "",
    "Load:",
    `Experts a request: ${show("active_experts", "", 1)}; a layer's busiest gets ${show("expert_imbalance")} times the mean`,
    `Busiest experts: ${busiest.map(({ layer, expert, tokens }) => `l${layer}-e${expert} (${tokens} tokens)`).join(", ")}`,
    ...(workers.length > 1
      ? formatTable(["worker", "tokens", "mean ms", "p90 ms", "answered last"], rows, 1)
      : []),
  ];
}

export function decodeLines(result: Case): string[] {
  const show = metricShower(result);
  return [
    "",
    `Whole-model decode (${provenance(result)}): at most ${show("decode_tokens_per_s", "tokens/sec")}`,
    `A step spends ${show("decode_step_ms", "ms")} in the routed experts of ${result.params.moeLayers} layers; the rest of the model is not counted.`,
  ];
}
