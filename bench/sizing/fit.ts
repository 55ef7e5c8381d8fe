// Fits the estimate's constants to measured runs, by the Levenberg-Marquardt method on their logarithms.
//
// The errors are logarithms of ratios, under a Cauchy loss, since some runs are mislabelled. A prior holds each
// constant near a physical guess, and decides it where no run does.
import { groupBy, sum } from "@llmkit/core";
import { sizedEngineNames } from "@llmkit/engines";
import type { StepConstants } from "@llmkit/model";
import { Matrix, solve } from "ml-matrix";
import {
  type ClosedLoop,
  closedLoop,
  requestsInPool,
} from "../../packages/sizing/src/estimate/closed-loop.js";
import type {
  EngineFactors,
  EstimateConstants,
  LoopConstants,
} from "../../packages/sizing/src/estimate/constants.js";
import { replicaOf } from "../../packages/sizing/src/replica.js";
import type { Run } from "./runs.js";

/** A guess, and the standard deviation of its logarithm. */
type Prior = [guess: number, spread: number];

const STEP_PRIORS: Record<keyof StepConstants, Prior> = {
  weightBandwidthShare: [0.85, 0.05],
  expertBandwidthShare: [0.8, 0.08],
  cacheBandwidthShare: [0.85, 0.05],
  flopsShare16: [0.65, 0.15],
  flopsShare8: [0.6, 0.15],
  flopsShare4: [0.5, 0.15],
  expertFlopsShare: [0.6, 0.3],
  attentionFlopsShare: [0.5, 0.2],
  wideningFactor: [1.2, 0.2],
  blockUs: [15, 0.5],
  routingUs: [3, 0.5],
  latentBlockUs: [25, 0.5],
  sparseBlockUs: [60, 0.5],
  linearBlockUs: [15, 0.5],
  quantisedBlockUs: [5, 0.5],
  quantisedExpertsUs: [12, 0.5],
  amdKernelFactor: [2, 0.4],
  activationPasses: [8, 0.5],
  expertPasses: [4, 0.5],
  routingShape: [1.5, 0.5],
  expertUs: [0.2, 0.7],
  expertImbalance: [1, 0.4],
  collectiveUs: [2.5, 0.5],
  linkShare: [0.8, 0.12],
  stepUs: [300, 0.5],
  requestUs: [10, 0.5],
  launchUs: [250, 0.5],
  moeLaunchFactor: [2, 0.4],
  frontEndUs: [15_000, 0.5],
  promptTokenUs: [2, 0.5],
};
const LOOP_PRIORS: Record<keyof LoopConstants, Prior> = { waitSteps: [1.5, 0.5], clumpSteps: [8, 0.7] };
const ENGINE_PRIORS: Record<keyof EngineFactors, Prior> = {
  smallKernels: [1, 0.15],
  launch: [1, 0.3],
};

/** The scales of the Cauchy loss: errors well beyond these count little. */
const TPOT_SCALE = 0.15;
const TTFT_SCALE = 0.4;
const ITERATIONS = 8;
const DERIVATIVE_STEP = 1e-4;
const FIRST_DAMPING = 1;
const DAMPING_CHANGE = 4;

const PRIORS = [STEP_PRIORS, LOOP_PRIORS, ...sizedEngineNames.map(() => ENGINE_PRIORS)].flatMap(
  Object.values<Prior>,
);

/** Gives undefined for a run whose model, by our arithmetic, does not fit its GPUs. */
export function predict(run: Run, constants: EstimateConstants): ClosedLoop | undefined {
  const replica = replicaOf(run.placement, run, constants);
  return requestsInPool(replica, run.load) > 0 ? closedLoop(replica, run.load) : undefined;
}

export function fitConstants(allRuns: Run[]): EstimateConstants {
  let logs = PRIORS.map(([guess]) => Math.log(guess));
  const groups = groupBy(
    allRuns.filter((run) => predict(run, constantsOf(logs))),
    ({ model, engine, placement }) => [model, engine, placement.gpu.name].join(),
  );
  const runs = groups.flat();
  // Runs of one model, GPU and engine share most of their error, so n of them count as the square root of n.
  const weights = groups.flatMap((group) => Array(2 * group.length).fill(1 / Math.sqrt(group.length)));
  const priorErrors = (at: number[]): number[] =>
    PRIORS.map(([guess, spread], i) => (at[i] - Math.log(guess)) / spread);
  // The square of each term is that term's loss, so a method for least squares minimises the Cauchy loss.
  const termsAt = (at: number[]): number[] => [
    ...scaledErrors(runs, constantsOf(at)).map(
      (error, i) => Math.sign(error) * Math.sqrt(2 * weights[i] * Math.log1p(error ** 2)),
    ),
    ...priorErrors(at),
  ];

  let damping = FIRST_DAMPING;
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const terms = termsAt(logs);
    const slopes = new Matrix(
      logs.map((log, i) =>
        termsAt(logs.with(i, log + DERIVATIVE_STEP)).map((term, j) => (term - terms[j]) / DERIVATIVE_STEP),
      ),
    );
    const curvature = slopes.mmul(slopes.transpose()).add(Matrix.eye(logs.length).mul(damping));
    const change = solve(curvature, slopes.mmul(Matrix.columnVector(terms))).getColumn(0);
    const tried = logs.map((log, i) => log - change[i]);
    const isBetter = sumOfSquares(termsAt(tried)) < sumOfSquares(terms);
    if (isBetter) logs = tried;
    damping = isBetter ? damping / DAMPING_CHANGE : damping * DAMPING_CHANGE;
  }
  return constantsOf(logs);
}

/** Each run's TPOT error and then its TTFT error, in units of their scales. */
function scaledErrors(runs: Run[], constants: EstimateConstants): number[] {
  const errors: number[] = [];
  for (const run of runs) {
    const { tpotMs, ttftMs } = predict(run, constants) as ClosedLoop;
    errors.push(Math.log(tpotMs / run.tpotMs) / TPOT_SCALE, Math.log(ttftMs / run.ttftMs) / TTFT_SCALE);
  }
  return errors;
}

/** `logs` are in the order of `PRIORS`. */
function constantsOf(logs: number[]): EstimateConstants {
  const values = logs.map(Math.exp);
  const take = <Name extends string>(priors: Record<Name, Prior>): Record<Name, number> =>
    Object.fromEntries(Object.keys(priors).map((name) => [name, values.shift()])) as Record<Name, number>;
  return {
    step: take(STEP_PRIORS),
    loop: take(LOOP_PRIORS),
    engines: Object.fromEntries(
      sizedEngineNames.map((name) => [name, take(ENGINE_PRIORS)]),
    ) as EstimateConstants["engines"],
  };
}

function sumOfSquares(values: number[]): number {
  return sum(values.map((value) => value ** 2));
}
