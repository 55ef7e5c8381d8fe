export { bytesPerElement, type DType, dtypes } from "./dtype.js";
export { TensorError, type TensorErrorCode } from "./error.js";
export { decodeNpy, type NumberArray } from "./numpy/npy.js";
export { decodeNpz, encodeNpz } from "./numpy/npz.js";
export { decodeSafetensors, dtypeOfStored, encodeSafetensorsPieces } from "./safetensors/codec.js";
export { readSafetensorsHeader, type StoredTensor, safetensorsHeaderBytes } from "./safetensors/header.js";
export { elementCount, fromFloat32, type Tensor, toFloat32 } from "./tensor.js";
export { type DecodeOptions, decodeTorch } from "./torch/decode.js";
export { encodeTorch, encodeTorchPieces } from "./torch/encode.js";
