// Chooses how a closed loop uses its buffers. Many spares keep the device at its depth through bursts and pauses.
// Where the storage is nearly as fast as memory, the CPU's cache matters more. A few buffers stay in it, which helps
// if the storage copies through the same cache. If it does not, each cached line holds up the next read into its
// buffer, and evicting a page once it is verified helps. That depends on the machine, so the warm-up tries each way.
import { MIB, maxOf } from "@llmkit/core";
import { percentile } from "@llmkit/stats";

/** The spares of a small set take this much memory, a fraction of a server CPU's last cache. */
const FEW_SPARES_BYTES = 4 * MIB;
/** A small set has at least one spare for each this many requests in flight. */
const REQUESTS_PER_SPARE = 4;
/** A set is judged by its median try, so that neither a cold start nor a lucky moment decides. */
const TRIES_PER_SET = 3;
/** A small set holds the depth less well, so it is chosen only for a gain of this much. */
const MIN_GAIN = 1.03;
/** Each try waits for its requests. Tries that take this many times the warm-up show a device too slow to gain. */
const MAX_OVERRUN = 2;

export interface WorkingSet {
  bufferCount: number;
  /** Whether a page leaves the CPU's cache once it is verified. */
  evicts: boolean;
}

export interface LoopShape {
  depth: number;
  pageBytes: number;
  /** All of the trial's buffers. */
  bufferCount: number;
  hasReads: boolean;
}

export interface LoopOutcome {
  pages: number;
  /** Until the last request ended. */
  elapsedMs: number;
}

/** Warms up for `warmUpMs`, and gives the set to measure with. `runLoop` starts requests for the time given. */
export async function warmUpAndChooseSet(
  { depth, pageBytes, bufferCount, hasReads }: LoopShape,
  warmUpMs: number,
  runLoop: (set: WorkingSet, ms: number) => Promise<LoopOutcome>,
): Promise<WorkingSet> {
  const whole = { bufferCount, evicts: false };
  const smallCount = depth + Math.ceil(Math.max(FEW_SPARES_BYTES / pageBytes, depth / REQUESTS_PER_SPARE));
  if (smallCount >= bufferCount) {
    await runLoop(whole, warmUpMs);
    return whole;
  }

  const sets = [whole, { bufferCount: smallCount, evicts: false }];
  if (hasReads) sets.push({ bufferCount: smallCount, evicts: true });
  const tryMs = warmUpMs / (sets.length * TRIES_PER_SET);
  let spentMs = 0;
  const rates = sets.map((): number[] => []);
  for (let round = 0; round < TRIES_PER_SET; round++) {
    for (const [index, set] of sets.entries()) {
      if (spentMs >= MAX_OVERRUN * warmUpMs) return whole;
      const { pages, elapsedMs } = await runLoop(set, tryMs);
      // A run that has stopped starts no page.
      if (pages === 0) return whole;
      spentMs += elapsedMs;
      rates[index].push(pages / elapsedMs);
    }
  }
  const medianRates = rates.map((tries) => percentile(tries, 50));
  const bestRate = maxOf(medianRates);
  return bestRate > MIN_GAIN * medianRates[0] ? sets[medianRates.indexOf(bestRate)] : whole;
}
