// Says whether a tier is worth having, and why.
import { formatBytes, GIB } from "@llmkit/core";
import type { TierProblem, TierVerdict } from "@llmkit/results";
import { rounded } from "../../demand/rounded.js";
import type { TierFigures, TierTraffic } from "./figures.js";

/**
 * A tier must serve this share of the tokens that would be prefilled without it. The share is not of all tokens,
 * since going from 94% of hits to 97% halves the prefills.
 */
const MIN_SHARE_OF_MISSES = 0.05;

export interface Endurance {
  driveWritesPerDay: number;
  /** False where the disk's size was chosen here, to give every hit and to last. */
  isSizeGiven: boolean;
}

export interface JudgedTier extends TierTraffic {
  figures: TierFigures;
  /** The most tokens that a tier above this one holds. */
  tokensAbove: number;
  /** The smallest cache that gives every hit. It is 0 where no prompt repeats a prefix. */
  everyHitTokens: number;
  endurance: Endurance;
}

export function verdictOf(judged: JudgedTier): TierVerdict {
  const reasons: Record<TierProblem, string | undefined> = {
    "few-hits": fewHits(judged),
    "slower-than-prefill": slowerThanPrefill(judged),
    "cannot-carry-rates": overload(judged),
    "wears-out": judged.endurance.isSizeGiven ? wear(judged) : undefined,
  };
  const problems = (Object.keys(reasons) as TierProblem[]).filter((problem) => reasons[problem]);
  const isWorthHaving = problems.length === 0;
  const sentences = isWorthHaving ? [benefit(judged), burst(judged)] : Object.values(reasons);
  return { isWorthHaving, problems, reason: [...sentences, chosenSize(judged)].filter(Boolean).join(" ") };
}

function chosenSize({ tier, everyHitTokens, endurance }: JudgedTier): string | undefined {
  if (tier.name !== "disk" || endurance.isSizeGiven || everyHitTokens === 0) return undefined;
  return `No --disk-capacity was given, so it is taken to be ${formatBytes(tier.capacityBytes)}, the least that both gives every hit and lasts at a rating of ${endurance.driveWritesPerDay} drive writes a day.`;
}

function fewHits({ tier, traffic, above, tokensAbove, everyHitTokens }: JudgedTier): string | undefined {
  if (everyHitTokens === 0) return "It adds no hits, since no prompt repeats a prefix.";
  if (tokensAbove >= everyHitTokens) return "It adds no hits, since the tiers above it give every hit.";
  if (tier.capacityTokens <= tokensAbove) {
    return "It adds no hits, since it holds no more tokens than a tier above it, and keeps a copy of those.";
  }
  const added = traffic.hitRate - above.hitRate;
  if (added === 0) return "It adds no hits to those of the tiers above it.";
  if (added >= MIN_SHARE_OF_MISSES * (1 - above.hitRate)) return undefined;
  return `It serves only ${percent(added)} of the prompt tokens, which is under ${100 * MIN_SHARE_OF_MISSES}% of those that the tiers above it miss.`;
}

function slowerThanPrefill({ traffic, above }: JudgedTier): string | undefined {
  const lostMs = traffic.meanTtftMs - above.meanTtftMs;
  // A short prefill hides in the fixed cost of a step, which a loaded prompt pays too. Even the fastest load then
  // adds to an idle replica's TTFT, so it must also take longer than the computing that it saves.
  if (lostMs <= 0 || traffic.meanWorkMs <= above.meanWorkMs) return undefined;
  return `Loading is slower than prefill: even without a queue, it adds ${rounded(lostMs)} ms to the mean TTFT.`;
}

function overload({ figures }: JudgedTier): string | undefined {
  const {
    busy_share: busy = 0,
    needed_read_gib_per_s: read = 0,
    needed_write_gib_per_s: write = 0,
  } = figures;
  if (busy <= 1) return undefined;
  return `It cannot carry the rates: reading ${formatBytes(read * GIB)}/s and writing ${formatBytes(write * GIB)}/s takes ${rounded(busy)} times its speed.`;
}

function burst({ figures: { peak_busy_share: peak = 0 } }: JudgedTier): string | undefined {
  if (peak <= 1) return undefined;
  return `The busiest minute needs ${rounded(peak)} times its speed, so loads will queue then.`;
}

function wear({ tier, figures, endurance }: JudgedTier): string | undefined {
  const { drive_writes_per_day: writes = 0 } = figures;
  const rating = endurance.driveWritesPerDay;
  if (writes <= rating) return undefined;
  const lastingSize = formatBytes((tier.capacityBytes * writes) / rating);
  return `At ${formatBytes(tier.capacityBytes)} it wears out, with ${rounded(writes)} drive writes a day against a rating of ${rating}; these writes need ${lastingSize} of such drives.`;
}

function benefit({ figures }: JudgedTier): string {
  const { added_hit_rate: added = 0, ttft_saved_ms: savedMs = 0, gpus_saved: gpus = 0 } = figures;
  if (savedMs <= 0) {
    return `It serves ${percent(added)} of the prompt tokens, and saves the prefill work of ${rounded(gpus)} GPUs. It saves no TTFT on an idle replica, where the fixed cost of a step hides such short prefills.`;
  }
  return `It serves ${percent(added)} of the prompt tokens, and saves ${rounded(savedMs)} ms of the mean TTFT and the prefill work of ${rounded(gpus)} GPUs.`;
}

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}
