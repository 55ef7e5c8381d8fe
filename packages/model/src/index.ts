export { ModelError, type ModelErrorCode } from "./error.js";
export { findGpuSheet, type GpuSheet, gpuSheets } from "./gpus.js";
export { type KvCache, type KvCacheOptions, kvBytesFor, kvCache } from "./kv-cache.js";
export { type LoadModelOptions, loadModel } from "./load.js";
export { parseModelConfig } from "./parse.js";
export { type Roofline, type RooflineOptions, roofline } from "./roofline.js";
export {
  type AttentionLayer,
  type KvDtype,
  kvDtypes,
  type ModelShape,
  type Quantization,
  type UnknownWeights,
  type WeightSizes,
} from "./shape.js";
export { type WeightBytes, type WeightDtype, weightBytes, weightDtypes } from "./weights.js";
