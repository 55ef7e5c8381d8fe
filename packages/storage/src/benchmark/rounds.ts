// Each round moves as many pages as the depth, and ends when the last is done. The lanes take turns, and each is
// refilled or verified as soon as its own page is done, so rounds follow each other without a gap.
import type { Direction } from "../engines/engine.js";
import type { RoundLimit } from "./shape.js";
import type { Trial } from "./trial.js";

// Bounds the list of rates, however short a round is.
const MAX_UNASKED_ROUNDS = 100_000;

type Limits = { warmUp: RoundLimit; timed: RoundLimit };

/** Writes, flushes, then reads in the same order. */
export async function runRounds(trial: Trial, depth: number, limits: Limits): Promise<void> {
  const { lanes, medium } = trial;
  const { ledger } = medium;
  const round = (step: () => Promise<void>) => (): Promise<void>[] => Array.from({ length: depth }, step);
  for (const [write, lane] of lanes.entries()) trial.fill(lane, ledger.stampOf(write));
  const writeNext = async (): Promise<void> => {
    const write = ledger.written++;
    const lane = lanes[write % lanes.length];
    await trial.write(lane);
    // A write that timed out may still be reading the buffer.
    if (!trial.stopped) trial.fill(lane, ledger.stampOf(write + lanes.length));
  };
  await runDirection(trial, "write", limits, round(writeNext));
  await trial.flush();

  const kept = Math.min(ledger.written, medium.kept);
  // Or each lane would read the same page every time, and would have to be wiped first.
  const shift = lanes.length % kept === 0 ? 1 : 0;
  let reads = 0;
  const readNext = (): Promise<void> => {
    const lane = lanes[(reads + shift * Math.floor(reads / depth)) % lanes.length];
    return trial.read(lane, ledger.stampOf(ledger.written - kept + (reads++ % kept)));
  };
  await runDirection(trial, "read", limits, round(readNext));
}

async function runDirection(
  trial: Trial,
  direction: Direction,
  limits: Limits,
  startRound: () => Promise<void>[],
): Promise<void> {
  const repeat = async (
    name: Direction | "warm-up",
    limit: RoundLimit,
    afterRound?: () => void,
  ): Promise<void> => {
    if (trial.stopped || limit.count === 0) return;
    const startedAt = performance.now();
    let done = 0;
    const share = (): number => {
      const ms = performance.now() - startedAt;
      const early = limit.minMs > 0 && done < MAX_UNASKED_ROUNDS ? ms / limit.minMs : Infinity;
      return Math.min(early, Math.max(done / limit.count, ms / limit.maxMs));
    };
    trial.context.announce(name, share);
    for (; !trial.stopped && (done === 0 || share() < 1); done++) {
      await Promise.all(startRound());
      if (!trial.faults.error) afterRound?.();
    }
  };

  await trial.idle();
  await trial.barrier("warm-up");
  await repeat("warm-up", limits.warmUp);
  await trial.timed(async (phase) => {
    const flow = phase.flows[direction];
    let before = { bytes: 0, seconds: 0 };
    await repeat(direction, limits.timed, () => {
      flow.roundRates.push((flow.bytes - before.bytes) / (phase.seconds - before.seconds));
      before = { bytes: flow.bytes, seconds: phase.seconds };
    });
    await trial.idle();
  });
}
