// A discrete-event simulation of one replica with continuous batching. A waiting request is prefilled before decoding
// goes on, if the batch has room. Each decode step gives a token to every request in the batch. The clock jumps to the
// next arrival or the next finish, so the cost does not depend on the replies' length.

// These shares of the requests are not counted: the first meet an empty server, and the last meet no later arrivals.
const WARM_UP_SHARE = 0.15;
const COOL_DOWN_SHARE = 0.1;

/** What a replica in one role does for each request. */
export interface ServiceModel {
  /** 0 for a replica that only decodes. */
  prefillMs: number;
  /** The decode steps after the first token. 0 for a replica that only prefills. */
  steps: number;
  maxBatch: number;
  /** A decode step's time, by batch size. */
  stepMs: Float64Array;
}

/** One value for each counted request. */
export interface RequestLatencies {
  ttftMs: Float64Array;
  itlMs: Float64Array;
}

/** The most requests a second that a replica can keep up with, however long they wait. */
export function capacityOf({ prefillMs, steps, maxBatch, stepMs }: ServiceModel): number {
  return 1000 / (prefillMs + (steps * stepMs[maxBatch]) / maxBatch);
}

/** `gaps` are the times between arrivals, with a mean of 1. */
export function simulate(
  { prefillMs, steps, maxBatch, stepMs }: ServiceModel,
  ratePerS: number,
  gaps: Float64Array,
): RequestLatencies {
  const count = gaps.length;
  const arrivalMs = arrivalTimes(gaps, ratePerS);
  const firstTokenMs = new Float64Array(count);
  const lastStep = new Float64Array(count);
  const ttftMs = new Float64Array(count);
  const itlMs = new Float64Array(count);

  let nowMs = 0;
  let step = 0;
  // All requests have the same length, so they finish in order, and the batch is those from `finished` to `admitted`.
  let admitted = 0;
  let finished = 0;
  while (finished < count) {
    const batch = admitted - finished;
    const canAdmit = admitted < count && batch < maxBatch;
    if (canAdmit && (batch === 0 || arrivalMs[admitted] <= nowMs)) {
      nowMs = Math.max(nowMs, arrivalMs[admitted]) + prefillMs;
      // A request that reaches a decode replica has had its first token, so its wait counts towards its ITL.
      firstTokenMs[admitted] = prefillMs > 0 ? nowMs : arrivalMs[admitted];
      ttftMs[admitted] = firstTokenMs[admitted] - arrivalMs[admitted];
      lastStep[admitted] = step + steps;
      admitted++;
    } else {
      const stepsToArrival = canAdmit ? Math.ceil((arrivalMs[admitted] - nowMs) / stepMs[batch]) : Infinity;
      const stepsTaken = Math.min(stepsToArrival, lastStep[finished] - step);
      nowMs += stepsTaken * stepMs[batch];
      step += stepsTaken;
    }
    while (finished < admitted && lastStep[finished] <= step) {
      itlMs[finished] = steps === 0 ? 0 : (nowMs - firstTokenMs[finished]) / steps;
      finished++;
    }
  }
  return { ttftMs: steadyPart(ttftMs), itlMs: steadyPart(itlMs) };
}

function arrivalTimes(gaps: Float64Array, ratePerS: number): Float64Array {
  const times = new Float64Array(gaps.length);
  let clockMs = 0;
  for (let index = 0; index < gaps.length; index++) {
    clockMs += (1000 * gaps[index]) / ratePerS;
    times[index] = clockMs;
  }
  return times;
}

function steadyPart(values: Float64Array): Float64Array {
  return values.subarray(WARM_UP_SHARE * values.length, (1 - COOL_DOWN_SHARE) * values.length);
}
