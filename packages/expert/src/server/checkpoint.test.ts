import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { randomInput } from "../../../expert-compute/test/backend-suite.js";
import {
  config,
  expectRouted,
  expertOf,
  folderOf,
  routingOf,
  shardedFiles,
  startPair,
} from "../../test/layers.js";
import { planExpertServer } from "../index.js";

async function expectServed(options, layer) {
  const { client } = await startPair(options);
  const input = randomInput(options.dtype ?? "fp32", [2, 20]);
  const routing = routingOf([
    [0, 2],
    [1, 0],
  ]);
  await expectRouted(
    expertOf(layer, options.dtype),
    input,
    routing,
    (await client.execute(input, routing, { layer })).output,
  );
}

test.each([
  ["with its index", {}, {}],
  ["narrowed to bf16", {}, { dtype: "bf16" }],
  ["in its own dtype", { "config.json": JSON.stringify({ ...config, dtype: undefined }) }, {}],
  ["without an index", { "model.safetensors.index.json": undefined, "._0.safetensors": "junk" }, {}],
  [
    "with an index in UTF-16",
    {
      "model.safetensors.index.json": Buffer.from(
        `\ufeff${shardedFiles()["model.safetensors.index.json"]}`,
        "utf16le",
      ),
    },
    {},
  ],
  ["without the shards of other workers", { "0.safetensors": undefined }, { layers: [1] }],
])("a sharded checkpoint is served %s", (_, files, options) =>
  expectServed({ weights: folderOf(files), ...options }, 1),
);

test("one file can be named, and a config kept elsewhere", async () => {
  const model = scratchFolder({ "config.json": JSON.stringify(config) });
  await expectServed(
    { weights: join(folderOf({ "config.json": undefined }), "1.safetensors"), model, layers: [1] },
    1,
  );
});

test("a plan checks the checkpoint", async () => {
  const weights = folderOf({ "1.safetensors": undefined });
  await expect(planExpertServer({ weights })).rejects.toMatchObject({
    code: "bad-checkpoint",
    option: "weights",
  });
});

test.each([
  [{ layers: [1, 2] }, "among the MoE layers 0-1, got 2"],
  [{ experts: [3, 4] }, "among the experts 0-2, got 3-4"],
  [{ topK: 4 }, "at most the 3 experts"],
  [{ hiddenSize: 8 }, "must be the model's, 20"],
])("%j does not fit the model", async (options, words) => {
  await expect(planExpertServer({ model: folderOf({}), ...options })).rejects.toMatchObject({
    option: Object.keys(options)[0],
    message: expect.stringContaining(words),
  });
});

test("experts that would not fit are refused before the first loads", async () => {
  const loads = [];
  const started = startPair({ numExperts: 4096, numLayers: 1000, onLoad: (done) => loads.push(done) });
  await expect(started).rejects.toMatchObject({ code: "insufficient-memory", option: "layers" });
  expect(loads).toEqual([]);
});
