import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { seededWeights } from "../seeded-weights.js";
import { openBackend } from "./open.js";
import { tfjsEnvironment } from "./tfjs-process.js";

afterEach(() => vi.unstubAllEnvs());

/** A machine with one GPU, and a stand-in for tfjs that finds it if it is left visible. */
function pretendGpu({ tfjs }) {
  const module = "node_modules/@tensorflow/tfjs-node-gpu";
  const folder = scratchFolder({
    "nvidia-smi": "#!/bin/sh\necho '0, 550.54, 81559, Pretend GPU'\n",
    ...(tfjs && {
      [`${module}/package.json`]: "{}",
      [`${module}/index.js`]: `exports.backend = () =>
        ({ isUsingGpuDevice: process.env.CUDA_VISIBLE_DEVICES === "0", binding: { TF_Version: "0" } });`,
    }),
  });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
  vi.stubEnv("LLMKIT_TFJS_DIR", folder);
  vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
}

async function open(options) {
  const backend = await openBackend(options);
  onTestFinished(backend.close);
  return backend;
}

test("tfjs is the default where it has a GPU", async () => {
  pretendGpu({ tfjs: true });
  expect(await open()).toMatchObject({ name: "tfjs", device: "cuda:0", warnings: [] });
  expect(await open({ device: "cpu" })).toMatchObject({ name: "native", warnings: [{ code: "gpu-unused" }] });
  await expect(open({ device: "cuda:1" })).rejects.toMatchObject({ code: "device-unavailable" });
});

test("a GPU that tfjs cannot use is warned of, and is an error if named", async () => {
  pretendGpu({ tfjs: false });
  const { name, warnings } = await open();
  expect([name, warnings[0].message]).toEqual([
    "native",
    expect.stringMatching(/Pretend GPU .*unused.*not installed/),
  ]);
  await expect(open({ device: "cuda" })).rejects.toMatchObject({
    code: "device-unavailable",
    option: "device",
  });
  await expect(open({ backend: "tfjs" })).rejects.toMatchObject({
    code: "backend-unavailable",
    option: "backend",
  });
});

test("cuda:N counts among the visible GPUs", () => {
  const visible = (index, list) =>
    tfjsEnvironment({ CUDA_VISIBLE_DEVICES: list }, "", 1, index).CUDA_VISIBLE_DEVICES;
  expect([visible(1), visible(1, "4,6"), visible(2, "4,6"), visible(0, ""), visible()]).toEqual([
    "1",
    "6",
    "-1",
    "-1",
    "-1",
  ]);
});

test.each([
  [{ backend: "native", device: "cuda:0" }, "device"],
  [{ device: "gpu" }, "device"],
  [{ backend: "onnx" }, "backend"],
  [{ backend: "wasm", kernel: "avx2" }, "kernel"],
  [{ computeThreads: 0 }, "computeThreads"],
])("%o is refused", async (options, option) => {
  await expect(open(options)).rejects.toMatchObject({ code: "invalid-option", option });
});

test("a kernel that the CPU lacks is an error", async () => {
  const backend = await open({ kernel: process.arch === "arm64" ? "avx2" : "neon" });
  await expect(backend.load(seededWeights({ hiddenSize: 4 }))).rejects.toMatchObject({
    code: "backend-unavailable",
  });
});
