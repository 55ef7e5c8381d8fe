// One replica under random arrivals, step by step. A waiting request is prefilled before decoding goes on.
import { normalAt, streamKey, uniformAt } from "@llmkit/core";

const REQUESTS = 16_000;
/** The first ones meet an empty server, and the last ones no later arrivals. */
const [WARM_UP, COOL_DOWN] = [0.15, 0.1];
/** Beyond this many replicas, a sum of exponential gaps is drawn in one go. */
const EXACT_GAPS = 6;

export interface Engine {
  /** 0 for a replica that only decodes. */
  prefillMs: number;
  /** After the first token. 0 for a replica that only prefills. */
  steps: number;
  maxBatch: number;
  /** By batch size. */
  stepMs: Float64Array;
}

export interface Times {
  ttftMs: Float64Array;
  itlMs: Float64Array;
}

/** Gives the gaps, of mean 1, that one of `turns` replicas sees when they take random arrivals in turn. */
export function gapMaker(seed: number, maxBatch: number): (turns: number) => Float64Array {
  // A large batch needs many more requests than itself to settle.
  const length = Math.min(400_000, Math.max(REQUESTS, 40 * maxBatch));
  const made = new Map<number, Float64Array>();
  const streams: Float64Array[] = [];
  const stream = (index: number): Float64Array => {
    const key = streamKey(seed, index);
    streams[index] ??= new Float64Array(length).map((_, at) =>
      index === 0 ? normalAt(key, at) : -Math.log(1 - uniformAt(key, at)),
    );
    return streams[index];
  };
  const make = (turns: number): Float64Array => {
    let gaps = new Float64Array(length);
    // Wilson and Hilferty's cube of a normal.
    if (turns > EXACT_GAPS)
      gaps = stream(0).map(
        (normal) => Math.max(0, 1 - 1 / (9 * turns) + normal / (3 * Math.sqrt(turns))) ** 3,
      );
    else for (let turn = 1; turn <= turns; turn++) gaps = stream(turn).map((gap, at) => gaps[at] + gap);
    const mean = gaps.reduce((sum, gap) => sum + gap) / length;
    return gaps.map((gap) => gap / mean);
  };
  return (turns) => made.get(turns) ?? (made.set(turns, make(turns)).get(turns) as Float64Array);
}

/** The most requests a second that it can keep up with, however long they wait. */
export function capacityOf({ prefillMs, steps, maxBatch, stepMs }: Engine): number {
  return 1000 / (prefillMs + (steps * stepMs[maxBatch]) / maxBatch);
}

/** Where it only decodes, the wait for a place counts towards the time per token, since the first has gone out. */
export function simulate(
  { prefillMs, steps, maxBatch, stepMs }: Engine,
  ratePerS: number,
  gaps: Float64Array,
): Times {
  const count = gaps.length;
  const [arrivals, firstAt, lastStep, ttftMs, itlMs] = Array.from(
    { length: 5 },
    () => new Float64Array(count),
  );
  for (let at = 0, clock = 0; at < count; at++) arrivals[at] = clock += (1000 * gaps[at]) / ratePerS;

  // All have the same length, so they end in the order that they began.
  let [now, step, begun, ended] = [0, 0, 0, 0];
  while (ended < count) {
    const batch = begun - ended;
    const hasRoom = begun < count && batch < maxBatch;
    if (hasRoom && (batch === 0 || arrivals[begun] <= now)) {
      now = Math.max(now, arrivals[begun]) + prefillMs;
      firstAt[begun] = prefillMs > 0 ? now : arrivals[begun];
      ttftMs[begun] = firstAt[begun] - arrivals[begun];
      lastStep[begun++] = step + steps;
    } else {
      const untilArrival = hasRoom ? Math.ceil((arrivals[begun] - now) / stepMs[batch]) : Infinity;
      const taken = Math.min(untilArrival, lastStep[ended] - step);
      now += taken * stepMs[batch];
      step += taken;
    }
    for (; ended < begun && lastStep[ended] <= step; ended++)
      itlMs[ended] = steps && (now - firstAt[ended]) / steps;
  }
  const settled = (times: Float64Array): Float64Array =>
    times.subarray(WARM_UP * count, (1 - COOL_DOWN) * count);
  return { ttftMs: settled(ttftMs), itlMs: settled(itlMs) };
}
