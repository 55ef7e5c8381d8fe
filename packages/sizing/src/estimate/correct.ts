// Gives an estimate its intervals, and corrects it where the user has measured the same set-up.
import { sum } from "@llmkit/core";
import type { Calibration, CalibrationVerdict } from "@llmkit/results";
import type { EngineReplica } from "../replica.js";
import { type Correction, correctionAt, type KnownError } from "./calibration.js";
import { type ClosedLoad, closedLoop } from "./closed-loop.js";
import { evidence } from "./fitted.js";
import { type LogInterval, type Novelty, noveltiesOf, type Quantity, widen } from "./interval.js";
import type { MeasuredPoint } from "./measured.js";

export type KnownErrors = Record<Quantity, KnownError[]>;

export function knownErrorsOf(replica: EngineReplica, points: MeasuredPoint[]): KnownErrors {
  const known: KnownErrors = { tpot: [], ttft: [], throughput: [] };
  for (const { load, tpotMs, ttftMs } of points) {
    const estimate = closedLoop(replica, load);
    known.tpot.push({ load, error: Math.log(tpotMs / estimate.tpotMs) });
    if (ttftMs) known.ttft.push({ load, error: Math.log(ttftMs / estimate.ttftMs) });
    const requestMs = (ttftMs ?? estimate.ttftMs) + (load.osl - 1) * tpotMs;
    const estimatedMs = estimate.ttftMs + (load.osl - 1) * estimate.tpotMs;
    known.throughput.push({ load, error: Math.log(estimatedMs / requestMs) });
  }
  return known;
}

export function noveltiesAt({ placement }: EngineReplica, { isl, osl, concurrency }: ClosedLoad): Novelty[] {
  return noveltiesOf(placement, { tokens: isl + osl, concurrency }, evidence);
}

/** The interval of an estimate that no measurement corrects. */
export function usualInterval(replica: EngineReplica, load: ClosedLoad, quantity: Quantity): LogInterval {
  return widen(evidence.errors[quantity], noveltiesAt(replica, load));
}

export function correctionOf(
  replica: EngineReplica,
  load: ClosedLoad,
  known: KnownErrors,
  quantity: Quantity,
): Correction {
  if (known[quantity].length > 0) return correctionAt(load, known[quantity], evidence.loadErrors[quantity]);
  // Where only TPOT was measured, a set-up that decodes slowly is taken to prefill as slowly.
  const shift = known.tpot.length > 0 ? meanOf(known.tpot) : 0;
  return { shift, interval: usualInterval(replica, load, quantity) };
}

/** Says whether the measurements are what such hardware usually gives. */
export function judge(replica: EngineReplica, points: MeasuredPoint[], known: KnownErrors): Calibration {
  const verdictOf = (quantity: Quantity): { ratio: number; verdict: CalibrationVerdict } => {
    const error = meanOf(known[quantity]);
    const { low, high } = usualInterval(replica, points[0].load, quantity);
    if (error < low) return { ratio: Math.exp(error), verdict: "faster" };
    return { ratio: Math.exp(error), verdict: error > high ? "slower" : "normal" };
  };
  return {
    points: points.map((point, at) => ({
      file: point.file,
      case: point.case,
      measuredTpotMs: point.tpotMs,
      estimatedTpotMs: point.tpotMs / Math.exp(known.tpot[at].error),
    })),
    tpot: verdictOf("tpot"),
    ttft: known.ttft.length > 0 ? verdictOf("ttft") : undefined,
  };
}

function meanOf(known: KnownError[]): number {
  return sum(known.map(({ error }) => error)) / known.length;
}
