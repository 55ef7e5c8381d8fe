// The rounds workload, which follows SGLang's benchmark/hf3fs/bench_client.py. A round starts as many pages as the
// depth, and ends when the last of them is done. The buffers take turns, and each is refilled or verified as soon
// as its own page is done, so that rounds follow each other without a gap.
import type { RoundLimit } from "../defaults.js";
import type { Direction } from "../engines/engine.js";
import type { RoundLimits } from "./case-spec.js";
import type { Trial } from "./trial.js";

/** A minimum time stops adding rounds at this count, which bounds the list of rates however short a round is. */
const MAX_ROUNDS_FOR_MIN_TIME = 100_000;

/** Writes, flushes, and then reads in the same order. */
export async function runRounds(trial: Trial, depth: number, limits: RoundLimits): Promise<void> {
  const { buffers, backend } = trial;
  const { writes } = backend;

  for (const [write, buffer] of buffers.entries()) trial.fill(buffer, writes.versionOf(write));
  const writeNext = async (): Promise<void> => {
    const write = writes.writeCount++;
    const buffer = buffers[write % buffers.length];
    await trial.write(buffer);
    // A write that timed out may still be reading the buffer.
    if (!trial.isStopped) trial.fill(buffer, writes.versionOf(write + buffers.length));
  };
  await runDirection(trial, "write", limits, () => Array.from({ length: depth }, writeNext));
  await trial.flush();

  const readableWrites = Math.min(writes.writeCount, backend.readableWrites);
  const oldestWrite = writes.writeCount - readableWrites;
  // If the pages divide the buffers evenly, each buffer would read the same page every time, and would have to be
  // poisoned first. Moving on by one more buffer in each round avoids that.
  const shiftsBuffers = buffers.length % readableWrites === 0;
  let readCount = 0;
  const readNext = (): Promise<void> => {
    const read = readCount++;
    const shift = shiftsBuffers ? Math.floor(read / depth) : 0;
    const buffer = buffers[(read + shift) % buffers.length];
    return trial.read(buffer, writes.versionOf(oldestWrite + (read % readableWrites)));
  };
  await runDirection(trial, "read", limits, () => Array.from({ length: depth }, readNext));
}

/** Runs the warm-up rounds, and then the timed ones. `startRound` gives a promise for each page that it starts. */
async function runDirection(
  trial: Trial,
  direction: Direction,
  limits: RoundLimits,
  startRound: () => Promise<void>[],
): Promise<void> {
  const repeatRounds = async (
    phaseName: Direction | "warm-up",
    limit: RoundLimit,
    afterRound?: () => void,
  ): Promise<void> => {
    if (trial.isStopped || limit.count === 0) return;
    const startMs = performance.now();
    let rounds = 0;
    const shareDone = (): number => shareOfLimit(limit, rounds, performance.now() - startMs);
    trial.context.announce(phaseName, shareDone);
    while (!trial.isStopped && (rounds === 0 || shareDone() < 1)) {
      await Promise.all(startRound());
      if (!trial.faults.error) afterRound?.();
      rounds++;
    }
  };

  await trial.finishPendingWork();
  await trial.barrier("warm-up");
  await repeatRounds("warm-up", limits.warmUp);
  await trial.timed(async (phase) => {
    const totals = phase.totals[direction];
    let before = { bytes: 0, seconds: 0 };
    await repeatRounds(direction, limits.timed, () => {
      totals.roundRates.push((totals.bytes - before.bytes) / (phase.seconds - before.seconds));
      before = { bytes: totals.bytes, seconds: phase.seconds };
    });
    await trial.finishPendingWork();
  });
}

/** Reaches 1 when the count or the maximum time is reached, but not before the minimum time. */
function shareOfLimit({ count, minMs, maxMs }: RoundLimit, rounds: number, elapsedMs: number): number {
  const share = Math.max(rounds / count, elapsedMs / maxMs);
  const hasMinTime = minMs > 0 && rounds < MAX_ROUNDS_FOR_MIN_TIME;
  return hasMinTime ? Math.min(share, elapsedMs / minMs) : share;
}
