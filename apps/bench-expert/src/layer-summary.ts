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
    settings.inProcess ? "in this process" : `protocol ${settings.protocol}`,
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
  const lineOf = (where: string, prefix: string): string[] => {
    if (!result.metrics[`${prefix}_step_ms`]) return [];
    return [
      `${where}: at most ${show(`${prefix}_tokens_per_s`, "tokens/sec")}, ${show(`${prefix}_step_ms`, "ms")} a step`,
    ];
  };
  return [
    "",
    `Whole-model decode (${provenance(result)}):`,
    ...lineOf("Experts in the engine's process", "decode"),
    ...lineOf("Experts on remote workers", "remote_decode"),
    `A step counts the routed experts of ${result.params.moeLayers} layers, and nothing else of the model.`,
  ];
}

/** Every case of a run has the same recording, so its table is printed once. */
export function hottestLines(cases: readonly Case[]): string[] {
  const hottest = cases[0]?.tables?.hottest;
  if (!hottest) return [];
  const percent = (share: unknown): string =>
    share === undefined ? "-" : `${formatNumber(100 * Number(share), 1)}%`;
  const isListed = (experts: number): boolean =>
    experts < hottest.length && Number.isInteger(Math.log2(experts));
  const rows = hottest
    .filter(({ experts }) => isListed(Number(experts)))
    .map((row) => [
      String(row.experts),
      percent(row.expertShare),
      percent(row.workShare),
      percent(row.heldOutWorkShare),
    ]);
  const header = ["hottest a layer", "of the experts", "of the work", "of held-out work"];
  return [
    "",
    "What a GPU would take over with the recording's hottest experts:",
    ...formatTable(header, rows, 0),
  ];
}
