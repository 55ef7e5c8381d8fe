// Estimates each run with constants that were fitted without its model, or without its GPU, and works out the
// intervals from those errors.
import { groupBy, maxOf } from "@llmkit/core";
import { percentile } from "@llmkit/stats";
import { correctionAt } from "../../packages/sizing/src/estimate/calibration.js";
import type { ClosedLoop } from "../../packages/sizing/src/estimate/closed-loop.js";
import type { EstimateConstants } from "../../packages/sizing/src/estimate/constants.js";
import { type Evidence, QUANTITIES, type Quantity } from "../../packages/sizing/src/estimate/interval.js";
import { fitConstants, predict } from "./fit.js";
import type { Run } from "./runs.js";

/** A GPU with fewer runs than this says too little about its architecture. */
const MANY_RUNS = 100;
const CALIBRATION_POINTS = 3;
const BISECTIONS = 12;

export interface Scored {
  run: Run;
  estimate: ClosedLoop;
  /** The logarithms of the measured figures over the estimated ones. */
  errors: Record<Quantity, number>;
}

export type GroupKey = (run: Run) => string;
export const byModel: GroupKey = (run) => run.model;
export const byGpu: GroupKey = (run) => run.placement.gpu.name;

/** For each group of runs, the constants that the other groups give. */
export function fitWithoutEach(runs: Run[], keyOf: GroupKey): Map<string, EstimateConstants> {
  const keys = new Set(runs.map(keyOf));
  return new Map([...keys].map((key) => [key, fitConstants(runs.filter((run) => keyOf(run) !== key))]));
}

/** A run that has no estimate is left out. */
export function scoreRuns(runs: Run[], constantsFor: (run: Run) => EstimateConstants): Scored[] {
  return runs.flatMap((run) => {
    const estimate = predict(run, constantsFor(run));
    if (!estimate) return [];
    // Few runs state their throughput, so it is the one that their latencies imply.
    const requestMs = ({ ttftMs, tpotMs }: Run | ClosedLoop): number => ttftMs + (run.load.osl - 1) * tpotMs;
    const errors = {
      tpot: Math.log(run.tpotMs / estimate.tpotMs),
      ttft: Math.log(run.ttftMs / estimate.ttftMs),
      throughput: Math.log(requestMs(estimate) / requestMs(run)),
    };
    return { run, estimate, errors };
  });
}

export function scoreHeldOut(runs: Run[], keyOf: GroupKey, fits: Map<string, EstimateConstants>): Scored[] {
  return scoreRuns(runs, (run) => fits.get(keyOf(run)) as EstimateConstants);
}

/** `withoutModel` and `withoutGpu` are the runs as they were estimated with their model or their GPU left out. */
export function evidenceOf(withoutModel: Scored[], withoutGpu: Scored[]): Evidence {
  const runs = withoutModel.map(({ run }) => run);
  const commonGpus = groupBy(runs, byGpu)
    .filter((group) => group.length >= MANY_RUNS)
    .map(([{ placement }]) => placement.gpu);
  const architectures = [...new Set(commonGpus.flatMap(({ architecture }) => architecture ?? []))];
  const onOthers = withoutGpu.filter(
    ({ run }) => !architectures.some((name) => name === run.placement.gpu.architecture),
  );
  const both = [...withoutModel, ...withoutGpu];
  return {
    errors: forEachQuantity((quantity) => {
      const errors = both.map((each) => each.errors[quantity]);
      return { low: percentile(errors, 10), high: percentile(errors, 90) };
    }),
    gpus: commonGpus.map(({ name }) => name).sort(),
    architectures: architectures.sort(),
    otherArchitectureError: percentile([0, ...onOthers.map(({ errors }) => Math.abs(errors.tpot))], 80),
    maxTokens: maxOf(runs.map(({ load }) => load.isl + load.osl)),
    maxConcurrency: maxOf(runs.map(({ load }) => load.concurrency)),
    loadErrors: forEachQuantity((quantity) => usualErrorOf(withoutModel, quantity)),
  };
}

export interface CalibratedError {
  /** The logarithm of the measured figure over the corrected estimate. */
  error: number;
  isInside: boolean;
}

/** Corrects each run with three others of its set-up, which are spread evenly over those at other loads. */
export function calibratedErrors(
  scored: Scored[],
  quantity: Quantity,
  usualError: number,
): CalibratedError[] {
  const loadOf = ({ run: { load } }: Scored): string => [load.isl, load.osl, load.concurrency].join();
  return groupBy(scored, ({ run }) => run.setup).flatMap((setup) =>
    setup.flatMap((target, at) => {
      const others = [...setup.slice(at), ...setup.slice(0, at)].filter(
        (each) => loadOf(each) !== loadOf(target),
      );
      if (others.length < CALIBRATION_POINTS) return [];
      const known = Array.from({ length: CALIBRATION_POINTS }, (_, point) => {
        const { run, errors } = others[Math.floor(((point + 0.5) * others.length) / CALIBRATION_POINTS)];
        return { load: run.load, error: errors[quantity] };
      });
      const { shift, interval } = correctionAt(target.run.load, known, usualError);
      const error = target.errors[quantity] - shift;
      return { error, isInside: interval.low <= error && error <= interval.high };
    }),
  );
}

/** The standard deviation at which 80% of the corrected runs are inside their intervals. */
function usualErrorOf(scored: Scored[], quantity: Quantity): number {
  let low = 0;
  let high = 1;
  for (let round = 0; round < BISECTIONS; round++) {
    const middle = (low + high) / 2;
    const errors = calibratedErrors(scored, quantity, middle);
    if (errors.filter(({ isInside }) => isInside).length < 0.8 * errors.length) low = middle;
    else high = middle;
  }
  return high;
}

function forEachQuantity<Value>(valueFor: (quantity: Quantity) => Value): Record<Quantity, Value> {
  return Object.fromEntries(QUANTITIES.map((quantity) => [quantity, valueFor(quantity)])) as Record<
    Quantity,
    Value
  >;
}
