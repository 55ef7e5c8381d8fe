// Writes small GGUF files for tests, sound or not.

const uint32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const float32 = (value) => Buffer.from(Float32Array.of(value).buffer);
const text = (value) => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 31)]);

function typed(value) {
  if (typeof value === "string") return [uint32(8), text(value)];
  if (!Array.isArray(value))
    return Number.isInteger(value) ? [uint32(4), uint32(value)] : [uint32(6), float32(value)];
  const isText = typeof value[0] === "string";
  return [
    uint32(9),
    uint32(isText ? 8 : 6),
    uint64(value.length),
    Buffer.concat(value.map(isText ? text : float32)),
  ];
}

/** Each tensor is `{ name, shape, type, data }`, with its shape outermost first and ggml's number for its type. */
export function ggufFile(metadata, tensors) {
  const header = [
    Buffer.from("GGUF"),
    uint32(3),
    uint64(tensors.length),
    uint64(Object.keys(metadata).length),
  ];
  for (const [key, value] of Object.entries(metadata)) header.push(text(key), ...typed(value));
  let offset = 0;
  for (const { name, shape, type, data } of tensors) {
    header.push(
      text(name),
      uint32(shape.length),
      ...shape.toReversed().map(uint64),
      uint32(type),
      uint64(offset),
    );
    offset += padded(data).length;
  }
  return Buffer.concat([padded(Buffer.concat(header)), ...tensors.map(({ data }) => padded(data))]);
}
