import { fittedStepConstants, type GpuSheet, placeModel, StepTimer } from "../src/index.js";

/** A GPU that reads a byte in a millisecond and computes for free, so a step's time shows what it reads. */
export const byteAMillisecond: GpuSheet = {
  name: "g",
  memoryBytes: 2 ** 34,
  bandwidthBytesPerS: 1000,
  flops: 1e30,
  linkBytesPerS: 1e30,
};

/** Every peak is reached, routing is even, and nothing has a fixed cost. */
export const idealConstants = {
  ...Object.fromEntries(
    Object.keys(fittedStepConstants).map((name) => [name, /Share|Factor/.test(name) ? 1 : 0]),
  ),
  routingShape: 1e9,
};

/** The parts of a step under the ideal constants. By default one request decodes, with no context. */
export function idealStep(shape, work = {}, options = {}, constants = {}) {
  const placement = placeModel(shape, { gpu: byteAMillisecond, ...options });
  const timer = new StepTimer(placement, { ...idealConstants, ...constants });
  return timer.partsOf({ decodes: 1, decodeContext: 0, prefillTokens: 0, prefillContext: 0, ...work });
}
