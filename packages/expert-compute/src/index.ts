export { checkRouting, countTokens, invalidInput } from "./backends/jobs.js";
export { type BackendName, backendNames, type KernelName, kernelNames } from "./backends/names.js";
export { openBackend } from "./backends/open.js";
export { type BackendSettings, checkBackendOptions, type NumaPlacement } from "./backends/settings.js";
export type {
  Backend,
  BackendOptions,
  Expert,
  ExpertJob,
  Pass,
  Routing,
} from "./backends/types.js";
export { ExpertError, type ExpertErrorCode } from "./error.js";
export { describeShape, requireMemory, requireWeightRoom, storedBytes } from "./memory.js";
export { checkChosen, countUp } from "./model/choice.js";
export { describeModel, type ModelOptions } from "./model/describe-model.js";
export { openCheckpoint, seededSource } from "./model/source.js";
export type { Fp8Block, Holding, Layout, MoeModel, WeightSource } from "./model/types.js";
export { backendOptions, modelOptions } from "./option-table.js";
export { type Reference, referenceForward, toleranceOf, tolerances, worstError } from "./reference.js";
export { type SeededWeightsOptions, seededWeights, WEIGHTS_GENERATOR } from "./seeded-weights.js";
export { activationDtypeOf, type WeightFormat, weightFormats } from "./weight-format.js";
export {
  type ExpertShape,
  type ExpertWeights,
  flopsPerToken,
  type MatrixName,
  matrices,
  matrixShape,
  weightBytes,
} from "./weights.js";
