import type { Overheads, Subject } from "../engines/adapter.js";
import { engines } from "../engines/index.js";
import { GIB } from "../units.js";

/** The driver's and CUDA's own. */
const CONTEXT_BYTES = 0.6 * GIB;

/** The memory on one GPU, as far as it is known before a launch. */
export interface Estimate extends Overheads {
  steps: number;
  stepBytes: number;
  /** The other weights. */
  otherBytes: number;
  /** Linear attention's state, for all running requests. */
  stateBytes: number;
  kvBytesPerToken: number;
  /** Before the weights. Absent if the GPU is unknown. */
  freeBytes?: number;
}

export function estimateMemory(subject: Subject, gpuBytes: number | undefined): Estimate {
  const { settings, model } = subject;
  const adapter = engines[settings.engine];
  const steps = adapter.steps(model);
  return {
    ...adapter.overheads(subject),
    steps,
    stepBytes: model.expertBytes / steps,
    otherBytes: model.otherBytes,
    stateBytes: model.stateBytes * settings.maxRunningRequests,
    kvBytesPerToken: model.kvBytesPerToken,
    freeBytes: gpuBytes && gpuBytes - CONTEXT_BYTES,
  };
}
