/** A safetensors file whose tensors have the given sizes in bytes. */
export function safetensorsFile(sizes: Record<string, number>, dtype = "U8"): Buffer {
  const header: Record<string, object> = {};
  let end = 0;
  for (const [name, bytes] of Object.entries(sizes)) {
    header[name] = { dtype, shape: [dtype === "U8" ? bytes : bytes / 2], data_offsets: [end, end + bytes] };
    end += bytes;
  }
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json.length));
  return Buffer.concat([length, json, Buffer.alloc(end)]);
}
