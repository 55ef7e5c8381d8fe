// Each round moves one page on every lane, and ends when the last is done. A lane is refilled or verified as soon
// as its own page is, so rounds follow each other without a gap.
import type { Direction } from "../engines/engine.js";
import type { RoundLimit } from "./shape.js";
import type { Trial } from "./trial.js";

// Bounds the list of rates, however short a round is.
const MAX_UNASKED_ROUNDS = 100_000;

type Limits = { warmUp: RoundLimit; timed: RoundLimit };

/** Writes, flushes, then reads in the same order. */
export async function runRounds(trial: Trial, limits: Limits): Promise<void> {
  const { lanes, medium } = trial;
  const { ledger } = medium;
  for (const [i, lane] of lanes.entries()) trial.fill(lane, ledger.stampOf(ledger.written + i));
  await runDirection(trial, "write", limits, () => {
    ledger.written += lanes.length;
    return lanes.map(async (lane, i) => {
      await trial.write(lane);
      // A write that timed out may still be reading the buffer.
      if (!trial.stopped) trial.fill(lane, ledger.stampOf(ledger.written + i));
    });
  });
  await trial.flush();

  const kept = Math.min(ledger.written, medium.kept);
  let reads = 0;
  await runDirection(trial, "read", limits, () =>
    lanes.map((lane) => trial.read(lane, ledger.stampOf(ledger.written - kept + (reads++ % kept)))),
  );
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
