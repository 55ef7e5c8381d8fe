// Where the boundary lies, by the estimate and by the figures of the trials so far.
import type { Evidence, Figures } from "../trial/types.js";
import { GIB } from "../units.js";
import type { Estimate } from "./estimate.js";

/** The chance that a forecast is of no use at all, which turns the search to bisection once it has failed. */
const DOUBT = 0.05;

/** The step, with its fraction, at which one kind of memory runs out, and the likely error in steps. */
export interface Limit {
  at: number;
  error: number;
}

export interface Forecast {
  stepBytes: number;
  /** The lowest decides. Empty if nothing is known of the GPU. */
  limits: Limit[];
}

/** What is left over at a step, and the likely error of that. */
interface Spare {
  step: number;
  bytes: number;
  errorBytes: number;
}

export function forecast(estimate: Estimate, trials: readonly Evidence[], poolTokens: number): Forecast {
  const measured = measuredStepBytes(estimate, trials);
  const stepBytes = measured ?? estimate.stepBytes;
  const limits = [poolSpares, workingSpares].flatMap((sparesOf) => {
    const spares = sparesOf(estimate, trials, poolTokens).sort((a, b) => a.errorBytes - b.errorBytes);
    const limitOf = ({ step, bytes }: Spare): number => step + bytes / stepBytes;
    const candidates = spares.map((spare) => {
      // A figure says less the further it is carried, and the firmest one says how far that is.
      const distance = Math.abs(limitOf(spares[0]) - spare.step);
      return {
        at: limitOf(spare),
        error: Math.hypot(spare.errorBytes / stepBytes, (measured ? 0.005 : 0.04) * distance),
      };
    });
    return candidates.sort((a, b) => a.error - b.error).slice(0, 1);
  });
  return { stepBytes, limits };
}

/** The chance that a step fits. Its tails are heavy, so a wrong forecast is left in strides that double. */
export function chanceAt({ limits }: Forecast, step: number, steps: number): number {
  const blind = 1 - (step + 1) / (steps + 2);
  const told = limits.reduce(
    (chance, { at, error }) => chance * (0.5 - Math.atan((step - at) / error) / Math.PI),
    1,
  );
  return limits.length === 0 ? blind : (1 - DOUBT) * told + DOUBT * blind;
}

/** The most steps that the forecast expects to fit: -1 for none, and undefined if it cannot tell. */
export function expectedStep({ limits }: Forecast, steps: number): number | undefined {
  if (limits.length === 0) return undefined;
  return Math.max(-1, Math.min(steps, ...limits.map(({ at }) => Math.floor(at))));
}

function measuredStepBytes({ stepBytes }: Estimate, trials: readonly Evidence[]): number | undefined {
  const loaded = trials
    .filter(({ figures }) => figures.weightBytes !== undefined)
    .sort((a, b) => a.step - b.step);
  const [first, last] = [loaded[0], loaded.at(-1)];
  if (!last || last.step === first.step) return undefined;
  const rise = Number(last.figures.weightBytes) - Number(first.figures.weightBytes);
  // Logs round their figures, and vLLM moves whole tensors, so a short run of steps can mislead.
  const slope = rise / (last.step - first.step);
  const isTelling =
    last.step - first.step >= 4 || (rise > 0.2 * GIB && Math.abs(Math.log2(slope / stepBytes)) < 0.5);
  return slope > 0 && isTelling ? slope : undefined;
}

/** A figure of each trial that has it, as it would be with this pool. */
function shown(
  { kvBytesPerToken }: Estimate,
  trials: readonly Evidence[],
  poolTokens: number,
  [name, errorBytes]: [keyof Figures, number],
): Spare[] {
  return trials.flatMap(({ step, figures: { [name]: bytes }, poolTokens: own }) => {
    const shift = (own - poolTokens) * kvBytesPerToken;
    return bytes === undefined
      ? []
      : { step, bytes: bytes + shift, errorBytes: Math.hypot(errorBytes, 0.05 * shift) };
  });
}

/** What the weights and the pool leave of `share` of the memory, by their sizes where no figure says it. */
function computed(
  estimate: Estimate,
  trials: readonly Evidence[],
  poolTokens: number,
  share: number,
): Spare[] {
  const free = trials.findLast(({ figures }) => figures.freeAtStartBytes)?.figures.freeAtStartBytes;
  const freeBytes = free ?? estimate.freeBytes;
  if (freeBytes === undefined) return [];
  const pool = poolTokens * estimate.kvBytesPerToken + estimate.stateBytes;
  const room = share * freeBytes - pool;
  const errorBytes = Math.hypot((free ? 0.05 : 0.3) * GIB, 0.05 * pool);
  return [
    {
      step: 0,
      bytes: room - estimate.otherBytes,
      errorBytes: Math.hypot(errorBytes, 0.5 * GIB, 0.1 * estimate.otherBytes),
    },
    ...trials.flatMap(({ step, figures: { weightBytes } }) =>
      weightBytes === undefined ? [] : { step, bytes: room - weightBytes, errorBytes },
    ),
  ];
}

function less(spares: Spare[], bytes: number, errorBytes: number): Spare[] {
  return spares.map((spare) => ({
    step: spare.step,
    bytes: spare.bytes - bytes,
    errorBytes: Math.hypot(spare.errorBytes, errorBytes),
  }));
}

function poolSpares(estimate: Estimate, trials: readonly Evidence[], poolTokens: number): Spare[] {
  if (!estimate.pool) return [];
  const { share, reservedBytes } = estimate.pool;
  return [
    ...shown(estimate, trials, poolTokens, ["poolSpareBytes", 0.02 * GIB]),
    ...less(computed(estimate, trials, poolTokens, share), reservedBytes, reservedBytes / 2),
  ];
}

function workingSpares(estimate: Estimate, trials: readonly Evidence[], poolTokens: number): Spare[] {
  if (!estimate.working) return [];
  const { startBytes, requestBytes } = estimate.working;
  const whenReady = [
    ...shown(estimate, trials, poolTokens, ["freeWhenReadyBytes", 0]),
    ...less(computed(estimate, trials, poolTokens, 1), startBytes, startBytes / 2),
  ];
  // The allocation that failed may not have been the last.
  const refused = trials.flatMap((trial) =>
    trial.figures.lackedBytes === undefined
      ? []
      : { ...trial, figures: { lackedBytes: -trial.figures.lackedBytes } },
  );
  return [
    ...shown(estimate, trials, poolTokens, ["freeAfterProbeBytes", 0.1 * GIB]),
    ...less(
      shown(estimate, refused, poolTokens, ["lackedBytes", 0]),
      0.1 * requestBytes,
      0.15 * requestBytes,
    ),
    ...less(whenReady, requestBytes, 0.3 * requestBytes),
  ];
}
