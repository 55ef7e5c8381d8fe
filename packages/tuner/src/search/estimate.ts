import { GIB } from "@llmkit/core";
import type { TrialFigures } from "@llmkit/results";
import type { Overheads } from "../engines/adapter.js";
import { adapterOf } from "../engines/list.js";
import type { TuningSubject } from "../options.js";

/** A guess at what the driver and CUDA take for themselves. */
const CONTEXT_BYTES = 0.6 * GIB;

/** The memory on one GPU, as far as it is known before a launch. */
export interface MemoryEstimate extends Overheads {
  /** The last step, at which all experts are on the GPU. */
  steps: number;
  /** The weights that one step moves onto the GPU. */
  stepBytes: number;
  /** The weights other than the routed experts. */
  otherBytes: number;
  /** Linear attention's state, for all running requests. */
  stateBytes: number;
  kvBytesPerToken: number;
  /** What is free before the weights are loaded. Absent if the GPU is unknown. */
  freeBytes?: number;
  /** Where `stepBytes` cannot be trusted for the margin: the figure by which a trial shows its own. */
  marginFigure?: keyof TrialFigures;
}

export function estimateMemory(subject: TuningSubject, gpuBytes: number | undefined): MemoryEstimate {
  const { settings, model } = subject;
  const adapter = adapterOf(settings.engine);
  const steps = adapter.steps(model);
  return {
    ...adapter.overheads(subject),
    steps,
    stepBytes: model.expertBytes / steps,
    otherBytes: model.otherBytes,
    stateBytes: model.stateBytes * (adapter.stateSlots?.(subject) ?? settings.maxRunningRequests),
    kvBytesPerToken: model.kvBytesPerToken,
    marginFigure: adapter.marginFigure?.(subject),
    freeBytes: gpuBytes && gpuBytes - CONTEXT_BYTES,
  };
}
