export { type Activation, activationKinds } from "./activation.js";
export { checkRouting, countTokens, invalidInput } from "./backends/jobs.js";
export { checkKernelRuns, kernelRuns } from "./backends/kernel-formats.js";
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
export { asksForGpu, expectedBackend, requireMemory, requireWeightRoom, storedBytes } from "./memory.js";
export { checkChosen, countUp } from "./model/choice.js";
export { describeModel, type ModelOptions } from "./model/describe-model.js";
export { layoutOf } from "./model/layout.js";
export { openCheckpoint, seededSource } from "./model/source.js";
export type { Holding, LayerFormat, Layout, MoeModel, WeightSource } from "./model/types.js";
export { backendOptions, modelOptions } from "./option-table.js";
export type { CodeType } from "./quantized/codes.js";
export type { QuantizedLayout, QuantizedMatrix, QuantizedRows, ScaleType } from "./quantized/layout.js";
export {
  type Reference,
  RMS_TOLERANCE,
  referenceForward,
  rmsError,
  toleranceOf,
  tolerances,
  worstError,
} from "./reference.js";
export { generatorOf, type SeededWeightsOptions, seededWeights } from "./seeded-weights.js";
export {
  type ExpertShape,
  flopsPerToken,
  type MatrixName,
  matrices,
  matrixShape,
  shapeOf,
  weightBytes,
} from "./shape.js";
export {
  floatFormats,
  formatsInMix,
  isQuantized,
  type QuantizedFormat,
  quantizedFormats,
  type WeightFormat,
  weightFormats,
} from "./weight-format.js";
export type { ExpertWeights, FloatMatrix, RowsRead, StoredMatrix } from "./weights.js";
