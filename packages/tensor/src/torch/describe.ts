import { KIB } from "@llmkit/core";
import { type DType, dtypes } from "../dtype.js";
import { malformed, quote, unsupported } from "../error.js";
import type { View } from "../view.js";
import { ORDERED_DICT, REBUILD_PARAMETER, REBUILD_TENSOR, storageNames } from "./names.js";
import { isKind, type Pickled, readPickle } from "./pickle-read.js";

/** A tensor's pickle is about 200 bytes. */
const MAX_PICKLE_BYTES = 16 * KIB;
/** PyTorch's kernels take no more. */
const MAX_DIMENSIONS = 64;

const knownNames = new Set([REBUILD_TENSOR, REBUILD_PARAMETER, ORDERED_DICT, ...Object.values(storageNames)]);

interface SavedStorage {
  dtype: DType;
  /** The name of the storage's entry in the zip's `data` folder. */
  storageKey: string;
  /** In elements. */
  storageLength: number;
}

export interface SavedTensor extends View, SavedStorage {
  /** PyTorch negates some views lazily, and saves them so. */
  isNegated: boolean;
}

/** What `data.pkl` says about its one tensor. */
export function describeTensor(pickle: Uint8Array): SavedTensor {
  if (pickle.length > MAX_PICKLE_BYTES) {
    throw unsupported(`the pickle has ${pickle.length} bytes, too many for one plain tensor`);
  }
  const root = readPickle(pickle, checkName);
  const tensor = isKind(root, "call") && root.name === REBUILD_PARAMETER ? root.args[0] : root;
  if (!isKind(tensor, "call") || tensor.name !== REBUILD_TENSOR) {
    throw unsupported("the pickle holds something other than one tensor");
  }

  const [storage, offset, shape, strides, _requiresGrad, _backwardHooks, metadata] = tensor.args;
  const { dtype, storageKey, storageLength } = describeStorage(storage);
  if (!isSize(offset) || !isSizeList(shape) || !isSizeList(strides) || shape.length !== strides.length) {
    throw malformed("the tensor's offset, shape or strides are not valid sizes");
  }
  const isNegated = metadata instanceof Map && metadata.get("neg") === true;
  return { dtype, shape, strides, offset, storageKey, storageLength, isNegated };
}

function describeStorage(storage: Pickled | undefined): SavedStorage {
  const id = isKind(storage, "persistent") && Array.isArray(storage.id) ? storage.id : [];
  const [tag, type, storageKey, _device, storageLength] = id;
  const dtype = dtypes.find((each) => isKind(type, "name") && storageNames[each] === type.name);
  if (tag !== "storage" || !dtype || typeof storageKey !== "string" || !isSize(storageLength)) {
    throw malformed("the tensor does not name its storage properly");
  }
  return { dtype, storageKey, storageLength };
}

function checkName(name: string): void {
  if (knownNames.has(name)) return;
  const isOtherDtype = /^torch\.(\w+Storage|_utils\._rebuild_tensor_v3)$/.test(name);
  if (isOtherDtype) {
    throw unsupported(`the tensor's dtype (${quote(name)}) is not one of ${dtypes.join(", ")}`);
  }
  throw unsupported(`the pickle names ${quote(name)}, which a plain tensor does not need`);
}

function isSize(value: Pickled | undefined): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function isSizeList(value: Pickled | undefined): value is number[] {
  return Array.isArray(value) && value.length <= MAX_DIMENSIONS && value.every(isSize);
}
