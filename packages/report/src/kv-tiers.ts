// What the card and the section of `llmkit size-kv-cache` both say of a tier.
import type { Case, KvTierName } from "@llmkit/results";
import { getOwn } from "./lists.js";

const TIER_TITLES: Record<KvTierName, string> = { gpu: "GPU pool", host: "Host memory", disk: "Disk" };

export function tierTitle(name: string): string {
  return getOwn<string>(TIER_TITLES, name) ?? name;
}

/** It is rounded as in the verdicts' own sentences, which stand beside it. */
export function formatPercent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

export function tierFigure(cases: readonly Case[], tier: string, metric: string): number | undefined {
  const metrics = cases.find(({ params }) => params.tier === tier)?.metrics ?? {};
  return getOwn(metrics, metric)?.value;
}
