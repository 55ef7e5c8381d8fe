// A tier's figures: what it adds to the tiers above it, and what that asks of it.
import { DAY_MS, GIB, maxOf } from "@llmkit/core";
import type { MetricDefinition } from "@llmkit/results";
import { exactMetric } from "../../cases.js";
import type { EngineReplica } from "../../replica.js";
import { smallestPassing } from "../bisect.js";
import { idleTtftMs } from "./prefill.js";
import { MS_PER_S, restoredRankBytes, type Tier, type TierLink } from "./tier.js";
import type { Rates, Traffic } from "./traffic.js";

/** The search for the break-even length steps down by this factor until loading loses. */
const LENGTH_STEP = 1.1;

export const hitRateMetric: MetricDefinition = { ...exactMetric("share", "higher"), primary: true };

export const tierMetrics = {
  hit_rate: hitRateMetric,
  added_hit_rate: hitRateMetric,
  ttft_ms: exactMetric("ms", "lower"),
  ttft_saved_ms: { ...exactMetric("ms", "higher"), primary: true },
  prefill_gpus: exactMetric("GPUs", "lower"),
  gpus_saved: { ...exactMetric("GPUs", "higher"), primary: true },
  needed_read_gib_per_s: exactMetric("GiB/s"),
  needed_write_gib_per_s: exactMetric("GiB/s"),
  peak_read_gib_per_s: exactMetric("GiB/s"),
  peak_write_gib_per_s: exactMetric("GiB/s"),
  busy_share: exactMetric("share", "lower"),
  peak_busy_share: exactMetric("share", "lower"),
  drive_writes_per_day: exactMetric("writes/day", "lower"),
  break_even_tokens: exactMetric("tokens", "lower"),
};

export type TierFigures = Partial<Record<keyof typeof tierMetrics, number>>;

export interface TierTraffic {
  tier: Tier;
  /** With this tier and those above it, and with those above it alone. */
  traffic: Traffic;
  above: Traffic;
}

/** `longestPrompt` ends the search for the break-even length. */
export function figuresOf(
  { tier, traffic, above }: TierTraffic,
  replica: EngineReplica,
  longestPrompt: number,
): TierFigures {
  const { gpus } = replica.placement;
  const hits = { hit_rate: traffic.hitRate, added_hit_rate: traffic.hitRate - above.hitRate };
  const savings = {
    ttft_ms: traffic.meanTtftMs,
    ttft_saved_ms: above.meanTtftMs - traffic.meanTtftMs,
    prefill_gpus: gpus * traffic.prefillReplicas,
    gpus_saved: gpus * (above.prefillReplicas - traffic.prefillReplicas),
  };
  const { link } = tier;
  if (!link) return { ...hits, ...savings };

  const { mean, windows } = traffic;
  const busyShareAt = (rates: Rates): number => link.busyShare(rates.readBytesPerS, rates.writeBytesPerS);
  return {
    ...hits,
    // The queue of a tier that cannot keep up grows without end, so the savings would not come about.
    ...(busyShareAt(mean) <= 1 && savings),
    needed_read_gib_per_s: mean.readBytesPerS / GIB,
    needed_write_gib_per_s: mean.writeBytesPerS / GIB,
    peak_read_gib_per_s: maxOf(windows.map(({ readBytesPerS }) => readBytesPerS)) / GIB,
    peak_write_gib_per_s: maxOf(windows.map(({ writeBytesPerS }) => writeBytesPerS)) / GIB,
    busy_share: busyShareAt(mean),
    peak_busy_share: maxOf(windows.map(busyShareAt)),
    drive_writes_per_day: tier.name === "disk" ? writtenBytesPerDay(mean) / tier.capacityBytes : undefined,
    break_even_tokens: breakEvenTokens(link, replica, longestPrompt),
  };
}

export function writtenBytesPerDay({ writeBytesPerS }: Rates): number {
  return (writeBytesPerS * DAY_MS) / MS_PER_S;
}

/**
 * The length from which a prompt is sooner loaded whole than computed. Undefined if even the longest is not.
 * The search comes from above, because the fixed cost of a step can let loading win at some shorter lengths too.
 */
function breakEvenTokens(link: TierLink, replica: EngineReplica, longestPrompt: number): number | undefined {
  const loadingWins = (tokens: number): boolean =>
    link.loadMs(restoredRankBytes(replica, tokens)) + idleTtftMs(replica, tokens, tokens) <
    idleTtftMs(replica, tokens, 0);
  if (!loadingWins(longestPrompt)) return undefined;
  let winning = longestPrompt;
  let shorter = Math.floor(winning / LENGTH_STEP);
  while (shorter > 0 && loadingWins(shorter)) {
    winning = shorter;
    shorter = Math.floor(winning / LENGTH_STEP);
  }
  return smallestPassing(shorter, winning, loadingWins);
}
