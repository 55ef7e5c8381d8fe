// Collects every reading of how much memory is spare at some step, each with its likely error.
//
// A launch can run out of two kinds of memory: the share that the engine allows its KV pool, and the working memory
// that is left for graphs and activations. A reading comes either from a figure that a trial logged, or from
// subtracting the model's sizes from the GPU's. Independent errors add in quadrature, hence `Math.hypot`.
//
// The errors below are judgements, not measurements. They only rank the readings and steer the search, whose answer is
// proved by launches: a bad one costs launches, or makes the margin more or less cautious. bench/tuner counts the launches.
import { GIB } from "@llmkit/core";
import type { TrialFigures } from "@llmkit/results";
import type { TrialEvidence } from "../trial/trial.js";
import type { MemoryEstimate } from "./estimate.js";

/** The pool's spare memory comes from two figures, which logs round to 0.01 GiB. */
const LOGGED_POOL_ERROR_BYTES = 0.02 * GIB;
/** nvidia-smi also counts what the allocator holds and could give back. */
const NVIDIA_SMI_ERROR_BYTES = 0.1 * GIB;
/** The error of the memory that is free at the start, where a log states it and where the GPU's size must do. */
const LOGGED_FREE_ERROR_BYTES = 0.05 * GIB;
const ESTIMATED_FREE_ERROR_BYTES = 0.3 * GIB;
/** Engines pad and page the KV cache, so its size by the model's config is off by this share. */
const KV_ERROR_SHARE = 0.05;
/** Engines convert, pad and copy weights as they load, so their size by the checkpoint is off by both of these. */
const WEIGHTS_ERROR_BYTES = 0.5 * GIB;
const WEIGHTS_ERROR_SHARE = 0.1;
/** The error of an adapter's guess at what the engine takes as it starts, and at what a long prompt takes. */
const START_ERROR_SHARE = 0.5;
const REQUEST_ERROR_SHARE = 0.3;
/** The allocation that failed in a request may not have been its last. This share of the request is taken to follow. */
const UNSEEN_REQUEST_SHARE = 0.1;
const UNSEEN_REQUEST_ERROR_SHARE = 0.15;

/** How much memory is left over at a step. Negative if memory is lacking there. */
export interface SpareReading {
  step: number;
  bytes: number;
  errorBytes: number;
}

export interface ForecastInputs {
  estimate: MemoryEstimate;
  /** The trials so far, with any KV pool. */
  trials: readonly TrialEvidence[];
  /** The KV pool to forecast for. */
  poolTokens: number;
}

/** What the KV pool could still grow by. Empty for an engine that does not size its pool itself. */
export function poolSpare(inputs: ForecastInputs): SpareReading[] {
  if (!inputs.estimate.pool) return [];
  const { share, reservedBytes } = inputs.estimate.pool;
  return [
    ...spareFromLogs(inputs, (figures) => figures.poolSpareBytes, LOGGED_POOL_ERROR_BYTES),
    ...subtractReserve(spareFromSizes(inputs, share), reservedBytes, START_ERROR_SHARE * reservedBytes),
  ];
}

/** What is free at the peak of a long prompt. Empty for an engine that sets a request's memory aside beforehand. */
export function workingSpare(inputs: ForecastInputs): SpareReading[] {
  if (!inputs.estimate.working) return [];
  const { startBytes, requestBytes } = inputs.estimate.working;

  const afterPassedRequest = spareFromLogs(
    inputs,
    (figures) => figures.freeAfterProbeBytes,
    NVIDIA_SMI_ERROR_BYTES,
  );
  const atFailedAllocation = spareFromLogs(
    inputs,
    ({ lackedBytes }) => (lackedBytes === undefined ? undefined : -lackedBytes),
    0,
  );
  const beforeRequest = [
    ...spareFromLogs(inputs, (figures) => figures.freeWhenReadyBytes, 0),
    ...subtractReserve(spareFromSizes(inputs, 1), startBytes, START_ERROR_SHARE * startBytes),
  ];
  return [
    ...afterPassedRequest,
    ...subtractReserve(
      atFailedAllocation,
      UNSEEN_REQUEST_SHARE * requestBytes,
      UNSEEN_REQUEST_ERROR_SHARE * requestBytes,
    ),
    ...subtractReserve(beforeRequest, requestBytes, REQUEST_ERROR_SHARE * requestBytes),
  ];
}

/** One reading from each trial that has the figure. A trial with another pool is corrected for the difference. */
function spareFromLogs(
  { estimate, trials, poolTokens }: ForecastInputs,
  figureOf: (figures: TrialFigures) => number | undefined,
  errorBytes: number,
): SpareReading[] {
  return trials.flatMap((trial) => {
    const bytes = figureOf(trial.figures);
    if (bytes === undefined) return [];
    const poolDifferenceBytes = (trial.poolTokens - poolTokens) * estimate.kvBytesPerToken;
    return {
      step: trial.step,
      bytes: bytes + poolDifferenceBytes,
      errorBytes: Math.hypot(errorBytes, KV_ERROR_SHARE * poolDifferenceBytes),
    };
  });
}

/**
 * What the weights and the pool leave of `share` of the free memory. The reading at step 0 takes the weights' size from
 * the model's files, and each trial that logged their size gives one more.
 */
function spareFromSizes({ estimate, trials, poolTokens }: ForecastInputs, share: number): SpareReading[] {
  const loggedFreeBytes = trials.findLast(({ figures }) => figures.freeAtStartBytes)?.figures
    .freeAtStartBytes;
  const freeBytes = loggedFreeBytes ?? estimate.freeBytes;
  if (freeBytes === undefined) return [];
  const freeErrorBytes = loggedFreeBytes ? LOGGED_FREE_ERROR_BYTES : ESTIMATED_FREE_ERROR_BYTES;

  const poolBytes = poolTokens * estimate.kvBytesPerToken + estimate.stateBytes;
  const roomForWeights = share * freeBytes - poolBytes;
  const roomErrorBytes = Math.hypot(freeErrorBytes, KV_ERROR_SHARE * poolBytes);

  const readings: SpareReading[] = [
    {
      step: 0,
      bytes: roomForWeights - estimate.otherBytes,
      errorBytes: Math.hypot(roomErrorBytes, WEIGHTS_ERROR_BYTES, WEIGHTS_ERROR_SHARE * estimate.otherBytes),
    },
  ];
  for (const { step, figures } of trials) {
    if (figures.weightBytes === undefined) continue;
    readings.push({ step, bytes: roomForWeights - figures.weightBytes, errorBytes: roomErrorBytes });
  }
  return readings;
}

/** Takes memory that the engine has yet to allocate off each reading. */
function subtractReserve(readings: SpareReading[], bytes: number, errorBytes: number): SpareReading[] {
  return readings.map((reading) => ({
    step: reading.step,
    bytes: reading.bytes - bytes,
    errorBytes: Math.hypot(reading.errorBytes, errorBytes),
  }));
}
