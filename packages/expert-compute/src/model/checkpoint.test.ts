import { fromFloat32, toFloat32 } from "@llmkit/tensor";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { config, fileOf, folderOf, layerTensors, shardedFiles } from "../../test/layers.js";
import { describeModel } from "./describe-model.js";
import { openCheckpoint } from "./source.js";

const single = (tensors, keys = {}) => ({
  "config.json": JSON.stringify({ ...config, num_hidden_layers: 1, ...keys }),
  "model.safetensors": fileOf(tensors),
});
const prefix = "model.layers.0.mlp.experts.";
const gate = `${prefix}1.gate_proj.weight`;

// 2 x 10 is the hidden size, and so is 20: either way one of the two stacks is square.
test.each([
  [12, false],
  [12, true],
  [10, false],
  [10, true],
  [20, false],
  [20, true],
])("stacks of width %d, transposed %s, give each expert's own rows", async (inner, isTransposed) => {
  const valueAt = (expert, row, column) => 10_000 * expert + 100 * row + column;
  const stack = (rows, columns) => {
    const [high, wide] = isTransposed ? [columns, rows] : [rows, columns];
    const values = new Float32Array(3 * rows * columns).map((_, at) => {
      const place = [Math.floor(at / wide) % high, at % wide];
      return valueAt(Math.floor(at / (high * wide)), ...(isTransposed ? place.reverse() : place));
    });
    return fromFloat32(values, "fp32", [3, high, wide]);
  };
  const tensors = {
    [`${prefix}gate_up_proj`]: stack(2 * inner, 20),
    [`${prefix}down_proj`]: stack(20, inner),
  };
  const rowsOf = await readerOf(single(tensors, { moe_intermediate_size: inner }), 2);
  const expected = (first, columns) =>
    Array.from({ length: 2 * columns }, (_, at) =>
      valueAt(2, first + Math.floor(at / columns), at % columns),
    );
  expect(await rowsOf("gate", 3, 2 * 20)).toEqual(expected(3, 20));
  expect(await rowsOf("up", 3, 2 * 20)).toEqual(expected(inner + 3, 20));
  expect(await rowsOf("down", 18, 2 * inner)).toEqual(expected(18, inner));
});

async function readerOf(files, expert) {
  const weights = scratchFolder(files);
  const model = await describeModel({ weights });
  return async (matrix, firstRow, count) => {
    const source = await openCheckpoint(weights, model, { layers: [0], experts: [expert] });
    const into = new Float32Array(count);
    const rows = await (await source.weightsOf(0, expert)).readRows(matrix, firstRow, into);
    await source.close();
    return [...(rows ? toFloat32(rows) : into)];
  };
}

const fp8 = { quantization_config: { quant_method: "fp8", weight_block_size: [8, 16] } };

/** The writer has no 8-bit dtype, so a tensor of the same bytes is relabelled. */
function withFp8(bytes, scales, keys = fp8, label = "F8_E4M3") {
  const files = single(
    {
      ...layerTensors(0),
      [gate]: { dtype: "fp32", shape: [12, 5], data: bytes },
      ...(scales && { [`${gate}_scale_inv`]: scales }),
    },
    keys,
  );
  const file = files["model.safetensors"];
  const end = 8 + file.readUInt32LE();
  const header = Buffer.from(
    file.toString("utf8", 8, end).replace('"F32","shape":[12,5]', `"${label}","shape":[12,20]`),
  );
  file.writeUInt32LE(header.length);
  return { ...files, "model.safetensors": Buffer.concat([file.subarray(0, 8), header, file.subarray(end)]) };
}

const fourScales = fromFloat32(Float32Array.of(1, 2, 4, 8), "bf16", [2, 2]);

test("FP8 takes each block's scale, in the short blocks at the edges too", async () => {
  const bytes = new Uint8Array(240).fill(0x38);
  bytes.set([0x7e, 0xb8, 0x01, 0x3c], 7 * 20);
  const rowsOf = await readerOf(withFp8(bytes, fourScales), 1);
  const run = (count, value) => Array(count).fill(value);
  expect(await rowsOf("gate", 7, 40)).toEqual([
    448,
    -1,
    2 ** -9,
    1.5,
    ...run(12, 1),
    ...run(4, 2),
    ...run(16, 4),
    ...run(4, 8),
  ]);
});

async function openWhole(weights) {
  const model = await describeModel({ weights });
  return openCheckpoint(weights, model, { layers: model.moeLayers, experts: [0, 1, 2] });
}

const lying = shardedFiles()["1.safetensors"];
lying.write("[12,21]", lying.indexOf("[12,20]"));
const { [gate]: _, ...lacking } = layerTensors(0);
const index = (weight_map) => ({ "model.safetensors.index.json": JSON.stringify({ weight_map }) });
const withKeys = (keys) => ({ "config.json": JSON.stringify({ ...config, ...keys }) });

test.each([
  [
    "a missing shard",
    { "1.safetensors": undefined },
    "bad-checkpoint",
    /the shard .*1\.safetensors is missing/,
  ],
  [
    "a Git LFS pointer",
    { "1.safetensors": "version https://git-lfs.github.com/spec/v1\n" },
    "bad-checkpoint",
    /1\.safetensors: it is a Git LFS pointer/,
  ],
  [
    "a lying header",
    { "1.safetensors": lying },
    "bad-checkpoint",
    /is given 960 bytes, but F32 \[12, 21\] takes 1008/,
  ],
  [
    "a cut shard",
    { "1.safetensors": shardedFiles()["1.safetensors"].subarray(0, -9) },
    "bad-checkpoint",
    /truncated/,
  ],
  [
    "a swapped shard",
    { "1.safetensors": fileOf(layerTensors(0)) },
    "bad-checkpoint",
    /though the index says so/,
  ],
  [
    "a cut index",
    { "model.safetensors.index.json": '{"weight_' },
    "bad-checkpoint",
    /not JSON with a weight_map/,
  ],
  ["a shard elsewhere", index({ [gate]: "../0.safetensors" }), "bad-checkpoint", /outside its folder/],
  [
    "an unknown naming",
    index({ "mtp.layers.0.mlp.experts.0.up_proj.weight": "0.safetensors" }),
    "bad-checkpoint",
    /no experts for layer 0/,
  ],
  ["a missing tensor", single(lacking), "bad-checkpoint", /no tensor .*experts\.1\.gate_proj/],
  [
    "another model's config",
    withKeys({ moe_intermediate_size: 16 }),
    "bad-checkpoint",
    /\[12, 20\], but the config gives \[16, 20\]/,
  ],
  ["no config", { "config.json": undefined }, "bad-model", /config\.json/],
  [
    "a dense model",
    withKeys({ model_type: "qwen3", num_experts: 0, num_experts_per_tok: 0 }),
    "unsupported-model",
    /no routed experts/,
  ],
  ["GELU", withKeys({ hidden_act: "gelu" }), "unsupported-model", /the activation "gelu"/],
  [
    "a bias of the wrong shape",
    single({ ...layerTensors(0), [`${prefix}2.up_proj.bias`]: fourScales }),
    "bad-checkpoint",
    /2\.up_proj\.bias has shape \[2, 2\], but the config gives \[12\]/,
  ],
  [
    "an unknown quantisation",
    single({ ...layerTensors(0), [`${prefix}0.up_proj.weight.absmax`]: fourScales }),
    "unsupported-model",
    /absmax means another quantisation/,
  ],
  [
    "integers",
    withFp8(new Uint8Array(240), fourScales, fp8, "I8"),
    "unsupported-model",
    /gate_proj\.weight is I8/,
  ],
  [
    "FP8 of no stated block",
    withFp8(new Uint8Array(240), fourScales, {}),
    "unsupported-model",
    /without a weight_block_size/,
  ],
  ["FP8 without scales", withFp8(new Uint8Array(240)), "bad-checkpoint", /no scales for .*gate_proj/],
  [
    "scales of other blocks",
    withFp8(new Uint8Array(240), { ...fourScales, shape: [1, 4] }),
    "bad-checkpoint",
    /blocks of 8 x 16 need \[2, 2\]/,
  ],
])("%s is refused by name before anything loads", async (_, files, code, message) => {
  await expect(openWhole(folderOf(files))).rejects.toMatchObject({
    code,
    option: "weights",
    message: expect.stringMatching(message),
  });
});
