import { truncateSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { loadModel, parseModelConfig } from "./index.js";

const config = {
  model_type: 'NaN \\" Infinity',
  hidden_size: 64,
  num_hidden_layers: 2,
  num_attention_heads: 8,
};
const text = JSON.stringify(config, null, 2);
const shape = parseModelConfig(config);
const fileWith = (content) => join(scratchFolder({ "model.json": content }), "model.json");
const failure = (code, part) => ({ name: "ModelError", code, message: expect.stringContaining(part) });

beforeEach(() => void vi.stubEnv("HF_HUB_OFFLINE", "1"));
afterEach(() => void vi.unstubAllEnvs());

test("reads a folder, and a name at a revision in the Hugging Face cache", async () => {
  expect(await loadModel(scratchFolder({ "config.json": text }))).toEqual(shape);

  const commit = "a".repeat(40);
  const files = {
    "models--a--b/refs/v2": commit,
    [`models--a--b/snapshots/${commit}/config.json`]: text,
    [`models--a--b/trees/${commit}.json`]: '{"files": {"config.json": {}}}',
  };
  vi.stubEnv("HF_HUB_CACHE", scratchFolder(files));
  expect(await loadModel("a/b", { revision: "v2" })).toEqual(shape);
  await expect(loadModel("a/b")).rejects.toMatchObject(failure("not-found", "not in the cache"));
});

test("a folder's hf_quant_config.json stands in for quantization_config", async () => {
  const sidecar = JSON.stringify({ quantization: { quant_algo: "NVFP4", kv_cache_quant_algo: "FP8" } });
  expect(
    await loadModel(scratchFolder({ "config.json": text, "hf_quant_config.json": sidecar })),
  ).toMatchObject({
    quantization: { method: "modelopt", bits: 4 },
    kvQuantization: "fp8",
  });
  await expect(
    loadModel(scratchFolder({ "config.json": text, "hf_quant_config.json": "{}" })),
  ).rejects.toMatchObject(failure("missing-key", "hf_quant_config.json: missing key quant_algo"));
});

test.each([
  ["a byte-order mark and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16LE", Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  ["Python's constants", text.replace("\n}", ', "limit": [-Infinity, Infinity, NaN]}')],
])("reads a file with %s", async (_, content) => {
  expect(await loadModel(fileWith(content))).toEqual(shape);
});

test.each([
  [" \n", "the file is empty"],
  ["version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "the file is a Git LFS pointer"],
  ["\n<!DOCTYPE html><title>404</title>", "the file is a web page"],
  ["GGUF\x03\0\0\0", "the file is binary"],
  [Buffer.from(text, "utf16le"), "the file is binary, or text in an encoding other than UTF-8"],
  [text.slice(0, 50), "the file is not valid JSON"],
  ["[]", "a config must be a JSON object"],
  [text.replace("64", "NaN"), "hidden_size must be a whole number"],
])("refuses bad file %#, naming the file and the cause", async (content, cause) => {
  const path = fileWith(content);
  await expect(loadModel(path)).rejects.toMatchObject(failure("invalid-config", `${path}: ${cause}`));
});

test("refuses a file of weights without reading it all", async () => {
  const path = fileWith("");
  truncateSync(path, 2 ** 33);
  await expect(loadModel(path)).rejects.toMatchObject(failure("invalid-config", "too large"));
});

test("a missing file is not taken for a name on the hub", async () => {
  await expect(loadModel("qwen/config.json")).rejects.toMatchObject(failure("not-found", "no such file"));
  await expect(loadModel(scratchFolder())).rejects.toMatchObject(failure("not-found", "has no config.json"));
});

test("an aborted signal's reason is thrown as it is", async () => {
  const reason = new Error("stop");
  await expect(loadModel(fileWith(text), { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
});
