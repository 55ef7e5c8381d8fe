// Lays the ranks' work on one time line, which starts with the repeat's first rank.
import { maxOf, minOf } from "@llmkit/core";
import type { RankRepeat } from "./gather.js";

export type Span = [fromS: number, toS: number];

/** One rank's work of one kind. */
export interface Flow {
  span: Span;
  startS: number;
  stepS: number;
  amounts: readonly number[];
}

/** From the rank's finer steps where it has them, unless `bySecond`. */
export function flowOf(
  part: RankRepeat,
  series: string,
  originMs: number,
  bySecond = false,
): Flow | undefined {
  const seconds = part.perSecond[series] && { startS: 0, stepS: 1, amounts: part.perSecond[series] };
  const steps = (bySecond ? undefined : part.forMerge?.steps[series]) ?? seconds;
  if (!steps) return undefined;
  const shiftS = (part.startMs - originMs) / 1000;
  const [fromS, toS] = part.spans?.[series] ?? [0, part.durationS];
  return { ...steps, startS: shiftS + steps.startS, span: [shiftS + fromS, shiftS + toS] };
}

export function unionOf(flows: readonly Flow[]): Span {
  return [minOf(flows.map(({ span }) => span[0])), maxOf(flows.map(({ span }) => span[1]))];
}

/** It ends before it starts if there is none. */
export function overlapOf(flows: readonly Flow[]): Span {
  return [maxOf(flows.map(({ span }) => span[0])), minOf(flows.map(({ span }) => span[1]))];
}

export function lengthOf([fromS, toS]: Span): number {
  return toS - fromS;
}

/** A step that the window cuts counts in proportion. */
export function amountWithin(flow: Flow, [fromS, toS]: Span): number {
  let total = 0;
  eachStep(flow, (amount, start, end) => {
    if (end > start)
      total += (amount * Math.max(0, Math.min(end, toS) - Math.max(start, fromS))) / (end - start);
    else if (start >= fromS && start <= toS) total += amount;
  });
  return total;
}

/** All ranks' work in each second. A step that lies across two seconds is shared between them. */
export function bySecond(flows: readonly Flow[]): number[] {
  const seconds = new Float64Array(Math.max(1, Math.ceil(unionOf(flows)[1])));
  for (const flow of flows) {
    eachStep(flow, (amount, start, end) => {
      if (end <= start) seconds[Math.min(seconds.length - 1, Math.floor(start))] += amount;
      for (let second = Math.floor(start); end > start && second < end; second++)
        seconds[second] += (amount * (Math.min(end, second + 1) - Math.max(start, second))) / (end - start);
    });
  }
  return Array.from(seconds, (amount) => Number(amount.toPrecision(9)));
}

/** The first and the last step are cut to the span, in which all of their work was done. */
function eachStep(
  { span, startS, stepS, amounts }: Flow,
  visit: (amount: number, startS: number, endS: number) => void,
): void {
  const edge = (step: number): number => Math.min(span[1], Math.max(span[0], startS + step * stepS));
  for (let step = 0; step < amounts.length; step++) visit(amounts[step], edge(step), edge(step + 1));
}
