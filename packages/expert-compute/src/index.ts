export { checkBackendOptions, openBackend } from "./backends/open.js";
export type {
  Backend,
  BackendName,
  BackendOptions,
  Expert,
  Job,
  Job as ExpertJob,
  KernelName,
  Pass,
  Routing,
} from "./backends/types.js";
export { checkRouting, countTokens, invalidInput } from "./backends/work.js";
export { ExpertError, type ExpertErrorCode } from "./error.js";
export { describeShape, requireMemory, requireWeightRoom, storedBytes } from "./memory.js";
export type { Model as MoeModel } from "./model/layout.js";
export {
  checkChosen,
  countUp,
  describeModel,
  type Layout,
  type Model,
  type ModelOptions,
} from "./model/layout.js";
export { type Holding, openCheckpoint, seededSource, type WeightSource } from "./model/source.js";
export { type Reference, referenceForward, toleranceOf, tolerances, worstError } from "./reference.js";
export { activationDtypeOf, type WeightFormat } from "./weight-format.js";
export {
  type ExpertShape,
  type ExpertWeights,
  flopsPerToken,
  type MatrixName,
  matrices,
  matrixShape,
  type SeededWeightsOptions,
  seededWeights,
  WEIGHTS_GENERATOR,
  weightBytes,
} from "./weights.js";
