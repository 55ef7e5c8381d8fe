import { type DType, dtypes } from "../dtype.js";
import { malformed, quote, unsupported } from "../error.js";
import { checkTensor, type Tensor } from "../tensor.js";
import { LENGTH_BYTES, readSafetensorsHeader } from "./header.js";

const DATA_ALIGNMENT = 8;

const storedNames: Record<DType, string> = { fp32: "F32", bf16: "BF16", fp16: "F16" };

/** The dtype that a safetensors name such as `BF16` stands for, or undefined if it is none of ours. */
export function dtypeOfStored(name: string): DType | undefined {
  return dtypes.find((dtype) => storedNames[dtype] === name);
}

/** The tensor called `name`, as a view of `bytes`. */
export function decodeSafetensors(bytes: Uint8Array, name: string): Tensor {
  const stored = readSafetensorsHeader(bytes, bytes.length).get(name);
  if (!stored) throw malformed(`it has no tensor ${quote(name)}`);
  const dtype = dtypeOfStored(stored.dtype);
  if (!dtype) throw unsupported(`${quote(name)} is ${stored.dtype}, not F32, BF16 or F16`);
  return {
    dtype,
    shape: stored.shape,
    data: bytes.subarray(stored.offset, stored.offset + stored.byteLength),
  };
}

/** A file's bytes in order: its header, then the tensors' own data, uncopied. */
export function encodeSafetensorsPieces(tensors: Readonly<Record<string, Tensor>>): Uint8Array[] {
  let end = 0;
  const entries = Object.entries(tensors).map(([name, tensor]) => {
    checkTensor(tensor);
    const start = end;
    end += tensor.data.length;
    const entry = { dtype: storedNames[tensor.dtype], shape: tensor.shape, data_offsets: [start, end] };
    return [name, entry];
  });
  const json = JSON.stringify(Object.fromEntries(entries));
  // The header is padded with spaces, so that the data is aligned.
  const paddedBytes = DATA_ALIGNMENT * Math.ceil(Buffer.byteLength(json) / DATA_ALIGNMENT);
  const header = Buffer.alloc(LENGTH_BYTES + paddedBytes, " ");
  header.writeBigUInt64LE(BigInt(paddedBytes));
  header.write(json, LENGTH_BYTES);
  return [header, ...Object.values(tensors).map(({ data }) => data)];
}
