import type { Case } from "@llmkit/results";
import { formatNumber } from "./table.js";

/** Formats a case's metrics by name. The unit is left off one that is undefined. */
export function metricFormatter({
  metrics,
}: Case): (name: string, unit?: string, decimals?: number) => string {
  return (name, unit = "", decimals = 2) =>
    formatNumber(metrics[name]?.value, decimals) + (metrics[name] && unit ? ` ${unit}` : "");
}

export function provenance({ source, complete }: Case): string {
  return complete ? source : `${source}, incomplete`;
}
