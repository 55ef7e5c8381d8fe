import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ggufFile } from "../../../../test/gguf.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { fuzzGguf, metadata, sample, tensors } from "../../test/gguf-fuzz.js";
import { ggufNumbers, readGguf } from "./files.js";

const read = (files, name = Object.keys(files)[0]) => readGguf(join(scratchFolder(files), name));
const withBytes = (at, ...bytes) => {
  const changed = Buffer.from(sample);
  changed.set(bytes, at);
  return changed;
};
const withFirst = (fields) => ggufFile(metadata, [{ ...tensors[0], ...fields }, tensors[1]]);
const part = (index, held, keys = {}) =>
  ggufFile({ ...keys, "split.no": index, "split.count": 2, "split.tensors.count": 2 }, held);
const FIRST = "m-00001-of-00002.gguf";
const SECOND = "m-00002-of-00002.gguf";

test("a file gives its keys and the place of each tensor", async () => {
  const model = await read({ "m.gguf": sample });
  expect([
    ggufNumbers(model, "expert_count"),
    ggufNumbers(model, "limits"),
    ggufNumbers(model, "none"),
  ]).toEqual([[2], [0.5, 7], []]);
  expect([...model.tensors.values()]).toMatchObject([
    { name: "experts", type: "Q8_0", shape: [2, 3, 32], bytes: 204, offset: sample.length - 256 },
    { name: "norm", type: "F32", shape: [8], bytes: 32, offset: sample.length - 32 },
  ]);
});

test("a vocabulary longer than the first read is skipped", async () => {
  const tokens = Array.from({ length: 20_000 }, (_, index) => `token ${index}`);
  const model = await read({
    "m.gguf": ggufFile({ tokens, scores: tokens.map(() => 0.5), last: 1 }, tensors),
  });
  expect([[...model.metadata], model.tensors.size]).toEqual([[["last", 1]], 2]);
});

test("a fork's own type keeps its number, and reaches to the next tensor", async () => {
  const model = await read({ "m.gguf": withFirst({ type: 139 }) });
  expect(model.tensors.get("experts")).toMatchObject({ type: "type 139", bytes: 224 });
});

test("any part of a split model gives the whole of it", async () => {
  const model = await read({ [SECOND]: part(1, [tensors[1]]), [FIRST]: part(0, [tensors[0]], metadata) });
  expect(ggufNumbers(model, "expert_count")).toEqual([2]);
  expect([...model.tensors.values()].map(({ path }) => path.slice(-FIRST.length))).toEqual([FIRST, SECOND]);
});

test.each([
  ["an empty file", "", /m\.gguf: it is not a GGUF file/],
  ["a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\n", /Git LFS pointer/],
  ["version 1", withBytes(4, 1), /GGUF version 1/],
  ["a big-endian file", withBytes(4, 0, 0, 0, 3), /big-endian/],
  ["a cut header", sample.subarray(0, 100), /header runs past its end; it is cut short/],
  ["a cut tensor", sample.subarray(0, -1), /"norm" runs past its end; it is cut short/],
  ["a false count", withBytes(12, 1), /claims 4294967298 tensors/],
  ["a false type", withFirst({ type: 2 }), /"norm" is at 224, but the tensors before it end at 128/],
  ["a false size", withFirst({ shape: [2 ** 40, 3, 32] }), /"experts" runs past its end/],
  [
    "rows of part of a block",
    withFirst({ shape: [2, 6, 16] }),
    /rows of 16, which are not whole Q8_0 blocks/,
  ],
  ["five dimensions", withFirst({ shape: [1, 1, 2, 3, 32] }), /claims 5 dimensions/],
  ["a repeated tensor", withFirst({ name: "norm" }), /repeats the tensor "norm"/],
  ["an alignment of 0", ggufFile({ "general.alignment": 0 }, tensors), /not a power of two/],
  ["a renamed part", part(1, tensors), /it is part 2 of 2; a part's name must end/],
])("%s is refused", async (_, content, message) => {
  await expect(read({ "m.gguf": content })).rejects.toThrow(message);
});

test.each([
  ["a missing part", {}, /00002-of-00002\.gguf: no such file/],
  ["a part in another's place", { [SECOND]: part(0, [tensors[1]]) }, /00002\.gguf: it is part 1 of 2/],
  ["a part that lacks a tensor", { [SECOND]: part(1, []) }, /counts 2 tensors, but the parts hold 1/],
])("%s is refused", async (_, files, message) => {
  await expect(read({ [FIRST]: part(0, [tensors[0]], metadata), ...files })).rejects.toThrow(message);
});

test("a false length in a large file is refused without reading that much", async () => {
  const path = join(scratchFolder({ "m.gguf": withBytes(24, 0, 0, 0, 0x40) }), "m.gguf");
  truncateSync(path, 2 ** 31);
  await expect(readGguf(path)).rejects.toMatchObject({ code: "too-large" });
});

fuzzGguf(2000);
