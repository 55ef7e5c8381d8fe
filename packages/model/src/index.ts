export { ModelError, type ModelErrorCode } from "./error.js";
export type { GpuArchitecture } from "./gpu-table.js";
export { findGpuSheet, type GpuSheet, gpuSheets, isAmd } from "./gpus.js";
export { type KvCache, type KvCacheOptions, kvBytesFor, kvCache } from "./kv-cache.js";
export { type LoadModelOptions, loadExperts, loadModel } from "./load.js";
export { type KvDtype, kvDtypes, type WeightDtype, weightDtypes } from "./option-table.js";
export { parseModelConfig } from "./parse.js";
export { type Roofline, type RooflineOptions, roofline } from "./roofline.js";
export type {
  ActivationDtype,
  AttentionLayer,
  CompressedLayer,
  ExpertActivation,
  ExpertMath,
  ExpertQuantization,
  Experts,
  GqaLayer,
  LinearLayer,
  MatrixKind,
  MlaLayer,
  ModelExperts,
  ModelShape,
  NoAttentionLayer,
  OtherParams,
  Quantization,
  RoutedExperts,
  ScaleSpan,
  SparseAttention,
  UnknownWeights,
  WeightSizes,
} from "./shape.js";
export type { AttentionSpan, AttentionWork } from "./step/attention-work.js";
export type { StepConstants } from "./step/constants.js";
export { fittedStepConstants } from "./step/fitted.js";
export { type GpuMemory, type Placement, type PlacementOptions, placeModel } from "./step/placement.js";
export { type StepParts, StepTimer, type StepWork } from "./step/timer.js";
export { type WeightBytes, weightBytes } from "./weights.js";
