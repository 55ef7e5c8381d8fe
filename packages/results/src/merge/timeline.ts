// Lays the ranks' work on one timeline, whose second 0 is when the first rank started the repeat. A rank records its
// work in steps of equal length, and the work of a step is taken to be spread evenly over it.
import { maxOf, minOf } from "@llmkit/core";
import type { RankRepeat } from "./types.js";

// Sharing steps between seconds leaves rounding noise in the last digits, which would only lengthen the file.
const STORED_DIGITS = 9;

export interface TimeSpan {
  startS: number;
  endS: number;
}

/** Amounts of work in steps of `stepS` seconds, the first of which begins at `startS`. */
interface Steps {
  startS: number;
  stepS: number;
  amounts: readonly number[];
}

/** One rank's work of one kind, such as its requests or its output tokens, on the timeline. */
export interface WorkSeries extends Steps {
  /** When the rank was doing this work. */
  span: TimeSpan;
}

/** The seconds from the start of the timeline to the start of this rank's repeat. */
export function offsetOf(part: RankRepeat, originMs: number): number {
  return (part.startMs - originMs) / 1000;
}

/** The series in steps of one second, or undefined if the rank has none of that name. */
export function perSecondSeries(part: RankRepeat, name: string, originMs: number): WorkSeries | undefined {
  const amounts = part.perSecond[name];
  if (!amounts) return undefined;
  return onTimeline(part, name, { startS: 0, stepS: 1, amounts }, originMs);
}

/** The series in the finest steps that the rank recorded. */
export function finestSeries(part: RankRepeat, name: string, originMs: number): WorkSeries | undefined {
  const steps = part.forMerge?.steps[name];
  return steps ? onTimeline(part, name, steps, originMs) : perSecondSeries(part, name, originMs);
}

function onTimeline(part: RankRepeat, name: string, steps: Steps, originMs: number): WorkSeries {
  const offsetS = offsetOf(part, originMs);
  const [startS, endS] = part.spans?.[name] ?? [0, part.durationS];
  return {
    ...steps,
    startS: offsetS + steps.startS,
    span: { startS: offsetS + startS, endS: offsetS + endS },
  };
}

/** From the first rank's start to the last rank's end. */
export function unionOf(series: readonly WorkSeries[]): TimeSpan {
  return {
    startS: minOf(series.map(({ span }) => span.startS)),
    endS: maxOf(series.map(({ span }) => span.endS)),
  };
}

/** The time when every rank was working. If there was none, the span ends before it starts. */
export function overlapOf(series: readonly WorkSeries[]): TimeSpan {
  return {
    startS: maxOf(series.map(({ span }) => span.startS)),
    endS: minOf(series.map(({ span }) => span.endS)),
  };
}

export function lengthOf({ startS, endS }: TimeSpan): number {
  return endS - startS;
}

/** The work that was done within the window. A step that lies partly within it counts in proportion. */
export function amountWithin(series: WorkSeries, window: TimeSpan): number {
  let total = 0;
  forEachStep(series, (amount, startS, endS) => {
    if (endS > startS) {
      const sharedS = Math.max(0, Math.min(endS, window.endS) - Math.max(startS, window.startS));
      total += (amount * sharedS) / (endS - startS);
    } else if (startS >= window.startS && startS <= window.endS) {
      total += amount;
    }
  });
  return total;
}

/** The work of all ranks in each second. A step that lies across two seconds is shared between them. */
export function sumBySecond(series: readonly WorkSeries[]): number[] {
  const totals = new Float64Array(Math.max(1, Math.ceil(unionOf(series).endS)));
  for (const each of series) {
    forEachStep(each, (amount, startS, endS) => {
      if (endS <= startS) {
        totals[Math.min(totals.length - 1, Math.floor(startS))] += amount;
        return;
      }
      for (let second = Math.floor(startS); second < endS; second++) {
        const sharedS = Math.min(endS, second + 1) - Math.max(startS, second);
        totals[second] += (amount * sharedS) / (endS - startS);
      }
    });
  }
  return Array.from(totals, (amount) => Number(amount.toPrecision(STORED_DIGITS)));
}

/** Each step is cut to the series' span, in which all of its work was done. That can leave a step with no length. */
function forEachStep(
  { span, startS, stepS, amounts }: WorkSeries,
  visit: (amount: number, startS: number, endS: number) => void,
): void {
  const startOf = (step: number): number => Math.min(span.endS, Math.max(span.startS, startS + step * stepS));
  for (let step = 0; step < amounts.length; step++) visit(amounts[step], startOf(step), startOf(step + 1));
}
