// The constants of the estimate, beside those of a step. `pnpm fit:estimate` fits their values to measured runs, and
// writes them to fitted.ts.
import type { SizedEngineName } from "@llmkit/engines";
import type { StepConstants } from "@llmkit/model";

export interface LoopConstants {
  /** The decode steps that pass before a new request is scheduled, and before its first token is sent. */
  waitSteps: number;
  /** Requests that began together tend to end together. As many prompts meet as would end in this many steps. */
  clumpSteps: number;
}

/** How many times as long an engine takes as the mean of the engines. */
export interface EngineFactors {
  smallKernels: number;
  /** Launching a prefill's kernels. */
  launch: number;
}

export interface EstimateConstants {
  step: StepConstants;
  loop: LoopConstants;
  engines: Record<SizedEngineName, EngineFactors>;
}

export function stepConstantsFor(
  engine: SizedEngineName,
  { step, engines }: EstimateConstants,
): StepConstants {
  const { smallKernels, launch } = engines[engine];
  return {
    ...step,
    blockUs: smallKernels * step.blockUs,
    routingUs: smallKernels * step.routingUs,
    quantisedBlockUs: smallKernels * step.quantisedBlockUs,
    quantisedExpertsUs: smallKernels * step.quantisedExpertsUs,
    launchUs: launch * step.launchUs,
  };
}
