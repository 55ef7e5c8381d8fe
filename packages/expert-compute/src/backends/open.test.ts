import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { seededWeights } from "../seeded-weights.js";
import { openBackend } from "./open.js";
import { tfjsEnvironment } from "./tfjs-process.js";

afterEach(() => vi.unstubAllEnvs());

/** What TensorFlow logs of a library that it cannot load. */
const loaderLine = (name) =>
  `I dso_loader.cc:74] Could not load dynamic library '${name}'; dlerror: ${name}: cannot open shared object file`;

/**
 * A machine with one GPU, and a stand-in for tfjs that finds it if it is left visible and no library is `missing`.
 * Its every pass gives `answer`.
 */
function pretendGpu({ tfjs, missing = [], answer = 1 / (1 + Math.exp(-1)) }) {
  const module = "node_modules/@tensorflow/tfjs-node-gpu";
  const folder = scratchFolder({
    "nvidia-smi": "#!/bin/sh\necho '0, 550.54, 81559, Pretend GPU'\n",
    ...(tfjs && {
      [`${module}/package.json`]: "{}",
      [`${module}/index.js`]: `
        if (process.env.TF_CPP_VMODULE) console.error(${JSON.stringify(missing.map(loaderLine).join("\n"))});
        const isUsingGpuDevice = process.env.CUDA_VISIBLE_DEVICES === "0" && ${missing.length === 0};
        exports.backend = () => ({ isUsingGpuDevice, binding: { TF_Version: "2.19" } });
        exports.tidy = () => ({ dataSync: () => [${answer}], dispose() {} });`,
    }),
  });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
  vi.stubEnv("LLMKIT_TFJS_DIR", folder);
  // This folder has no cuBLAS, so the cuda backend fails even where there is a real GPU.
  vi.stubEnv("LLMKIT_CUDA_DIR", folder);
  vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
}

async function open(options) {
  const backend = await openBackend(options);
  onTestFinished(backend.close);
  return backend;
}

test("a GPU is used only when it is asked for", async () => {
  pretendGpu({ tfjs: true });
  expect(await open()).toMatchObject({ name: "native", warnings: [{ code: "gpu-unused" }] });
  expect(await open({ device: "cuda" })).toMatchObject({
    name: "tfjs",
    device: "cuda:0",
    warnings: [{ code: "backend-fallback" }],
  });
  expect(await open({ backend: "tfjs" })).toMatchObject({ device: "cuda:0", warnings: [] });
  await expect(open({ device: "cuda:1" })).rejects.toMatchObject({ code: "device-unavailable" });
});

test("a failure to find the GPU names the missing libraries", async () => {
  pretendGpu({
    tfjs: true,
    missing: ["libcudnn.so.9", "libnvinfer.so.8", "libcublas.so.12", "libcudnn.so.9"],
  });
  await expect(open({ backend: "tfjs", device: "cuda" })).rejects.toThrow(
    /it cannot load libcudnn.so.9, libcublas.so.12$/,
  );
  expect((await open({ backend: "tfjs" })).warnings[0].message).toMatch(/unused: .*libcudnn.so.9/);
});

test("a GPU that fails its first pass is refused when it opens", async () => {
  pretendGpu({ tfjs: true, answer: 0 });
  await expect(open({ backend: "tfjs", device: "cuda" })).rejects.toThrow(/a small pass gave 0, not 0.73/);
});

test("a GPU without a backend is an error if either is named", async () => {
  pretendGpu({ tfjs: false });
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
