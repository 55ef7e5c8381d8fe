// The lines that only a routed layer's summary has.
import { formatNumber, formatTable, metricFormatter, provenance } from "@llmkit/cli-kit";
import type { Case } from "@llmkit/results";

const BUSIEST_EXPERTS_LISTED = 3;

export function routingLines({ params, settings }: Case): string[] {
  const { numExperts, topK, routing, skew } = params;
  if (routing === undefined) return [];
  const parts = [
    `top-${topK} of ${numExperts} experts`,
    skew === undefined ? `${routing} routing` : `${routing} routing (${skew})`,
    `protocol ${settings.protocol}`,
    `layers ${settings.layers}`,
  ];
  return [`A request is one layer: ${parts.join(", ")}`];
}

export function loadLines(result: Case): string[] {
  const { experts, workers } = result.tables ?? {};
  if (!experts || !result.metrics.active_experts) return [];
  const show = metricFormatter(result);
  const busiest = experts
    .toSorted((a, b) => Number(b.tokens) - Number(a.tokens))
    .slice(0, BUSIEST_EXPERTS_LISTED)
    .map(({ layer, expert, tokens }) => `l${layer}-e${expert} (${tokens} tokens)`);
  const lines = [
    "",
    "Load:",
    `Experts a request: ${show("active_experts", "", 1)}; a layer's busiest gets ${show("expert_imbalance")} times the mean`,
    `Busiest experts: ${busiest.join(", ")}`,
  ];
  if (workers.length <= 1) return lines;

  const rows = workers.map((worker) => [
    worker.slowest ? `${worker.address} (slowest)` : String(worker.address),
    String(worker.tokens),
    formatNumber(worker.latencyMeanMs as number | undefined),
    formatNumber(worker.latencyP90Ms as number | undefined),
    `${Math.round(100 * Number(worker.lastShare ?? 0))}%`,
  ]);
  return [...lines, ...formatTable(["worker", "tokens", "mean ms", "p90 ms", "answered last"], rows, 1)];
}

export function decodeLines(result: Case): string[] {
  const show = metricFormatter(result);
  return [
    "",
    `Whole-model decode (${provenance(result)}): at most ${show("decode_tokens_per_s", "tokens/sec")}`,
    `A step spends ${show("decode_step_ms", "ms")} in the routed experts of ${result.params.moeLayers} layers; the rest of the model is not counted.`,
  ];
}
