import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { safetensorsFile } from "../../test/checkpoints.js";
import { loadModel, parseModelConfig } from "../index.js";

const COMMIT = "a".repeat(40);
const config = { model_type: "llama", hidden_size: 128, num_hidden_layers: 1, num_attention_heads: 8 };
const section = { quant_algo: "NVFP4", kv_cache_quant_algo: "FP8", exclude_modules: ["*self_attn*"] };
const configOnly = { "config.json": JSON.stringify(config) };
const files = { ...configOnly, "hf_quant_config.json": JSON.stringify({ quantization: section }) };
const plain = parseModelConfig(config);
const quantised = parseModelConfig({ ...config, quantization_config: section });

beforeEach(() => {
  vi.stubEnv("HF_HOME", scratchFolder());
  vi.stubEnv("HF_HUB_CACHE", scratchFolder());
  vi.stubEnv("HF_TOKEN", undefined);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
});
afterEach(() => void vi.unstubAllEnvs());

/** Serves `held` for any model, and gives the names that were downloaded. */
async function hub(held: Record<string, string>, statusOfOthers = 404): Promise<string[]> {
  const asked: string[] = [];
  const server = createServer((request, response) => {
    const file = basename(request.url ?? "");
    if (request.method === "GET") asked.push(file);
    if (file in held) response.writeHead(200, { "x-repo-commit": COMMIT }).end(held[file]);
    else response.writeHead(statusOfOthers, { "x-error-code": "EntryNotFound" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  return asked;
}

function cache(name: string, held: Record<string, string | Buffer>): void {
  const folder = `models--owner--${name}`;
  const snapshot = Object.entries(held).map(([file, text]) => [
    `${folder}/snapshots/${COMMIT}/${file}`,
    text,
  ]);
  vi.stubEnv(
    "HF_HUB_CACHE",
    scratchFolder({ [`${folder}/refs/main`]: COMMIT, ...Object.fromEntries(snapshot) }),
  );
}

test("the file is found by a folder, by the config's path, and in the cache", async () => {
  const folder = scratchFolder(files);
  cache("model", files);
  for (const model of [folder, join(folder, "config.json"), "owner/model"]) {
    expect(await loadModel(model)).toEqual(quantised);
  }
});

test("a renamed config gets its own file, and not that of another config", async () => {
  const sideFile = files["hf_quant_config.json"];
  const text = configOnly["config.json"];
  const load = (name: string, others: object) =>
    loadModel(join(scratchFolder({ [name]: text, ...others }), name));
  expect(await load("a_config.json", { "a_hf_quant_config.json": sideFile })).toEqual(quantised);
  expect(await load("model.json", { "hf_quant_config.json": sideFile })).toEqual(quantised);
  expect(await load("draft.json", files)).toEqual(plain);
});

test.each([
  ["a quantised model", files, quantised],
  ["a plain model", configOnly, plain],
])("%s is read from the hub, and the same offline afterwards", async (_, held, shape) => {
  await hub(held);
  expect(await loadModel("owner/model")).toEqual(shape);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect(await loadModel("owner/model")).toEqual(shape);
});

test("a cache that holds only the config is completed from the hub", async () => {
  cache("model", configOnly);
  const asked = await hub(files);
  expect(await loadModel("owner/model")).toEqual(quantised);
  expect(asked).toEqual(["hf_quant_config.json"]);
});

test.each([401, 429, 503])("HTTP %i is not taken for an absent file", async (status) => {
  await hub(configOnly, status);
  await expect(loadModel("owner/model")).rejects.toThrow(
    /cannot tell whether owner\/model is quantised.*HTTP/,
  );
});

test("offline with only the config, a name with a format is refused and another is flagged", async () => {
  cache("model-NVFP4", configOnly);
  await expect(loadModel("owner/model-NVFP4")).rejects.toThrow("hf_quant_config.json");
  cache("model", configOnly);
  expect(await loadModel("owner/model")).toMatchObject({
    ...plain,
    warning: { code: "quantization-unchecked", severity: "inconclusive" },
  });
});

test("nothing is fetched for a model whose unquantised weights are cached", async () => {
  const weights = safetensorsFile({ "model.layers.0.mlp.up_proj.weight": 64 }, "BF16");
  cache("model", { ...configOnly, "model.safetensors": weights });
  const asked = await hub({}, 503);
  expect((await loadModel("owner/model")).weights).toMatchObject({ source: "headers", layerBytes: 64 });
  expect(asked).toEqual([]);
});

test.each([
  ["quantize_config.json", { bits: 4, group_size: 64 }, "gptq"],
  ["quant_config.json", { w_bit: 4, q_group_size: 64, zero_point: true }, "awq"],
])("%s is read too", async (file, content, method) => {
  await hub({ ...configOnly, [file]: JSON.stringify(content) });
  expect((await loadModel("owner/model")).quantization).toMatchObject({ method, bits: 4, groupSize: 64 });
});

test("the config's own section wins, unless it only names ModelOpt", async () => {
  const load = (quantization_config: object) =>
    loadModel(scratchFolder({ ...files, "config.json": JSON.stringify({ ...config, quantization_config }) }));
  expect((await load({ quant_algo: "FP8" })).quantization).toMatchObject({ bits: 8 });
  expect(await load({ quant_method: "modelopt" })).toEqual(quantised);
});
