// The cuda backend on a stand-in for CUDA's libraries. cuda.gpu.test.ts runs the same suite on a GPU.
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { GIB, MIB } from "@llmkit/core";
import { compile } from "@llmkit/system";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { nvrtcFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { loadCudaLibraries } from "../src/backends/cuda-libraries.js";
import { loadNativeAddon } from "../src/backends/native-addon.js";
import { openBackend } from "../src/backends/open.js";
import { seededWeights } from "../src/seeded-weights.js";
import { expectCorrect, randomInput } from "./backend-suite.js";
import { cudaSuite, openCudaBackend } from "./cuda-suite.js";
import { expectRouted, routingOf } from "./layers.js";

const built = mkdtempSync(join(tmpdir(), "llmkit-cuda-"));
const standIn = join(built, "fake_cuda.so");
await compile({
  folder: fileURLToPath(new URL(".", import.meta.url)),
  sources: [{ file: "fake_cuda.cc" }],
  output: standIn,
  flags: ["-shared", "-fPIC"],
});

function linkStandIn(folder, files) {
  for (const file of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    symlinkSync(standIn, join(folder, file));
  }
  return folder;
}

process.env.LLMKIT_CUDA_DIR = linkStandIn(built, ["libcuda.so.1", "libcublas.so.13", "libnvrtc.so.13"]);
afterEach(() => vi.unstubAllEnvs());
afterAll(() => rmSync(built, { recursive: true }));

cudaSuite();

test("a GPU takes the cuda backend", async () => {
  expect(await openCudaBackend({ backend: "auto", device: "cuda" })).toMatchObject({
    name: "cuda",
    device: "cuda:0",
    cacheBytes: 50 * MIB,
    warnings: [],
  });
});

test("a large pass runs in waves", async () => {
  vi.stubEnv("FAKE_CUDA_BYTES", String(700 * MIB));
  const backend = await openCudaBackend();
  const weightsOf = (idx) => seededWeights({ hiddenSize: 2, intermediateSize: 20_000, idx });
  const experts = [await backend.load(weightsOf(0)), await backend.load(weightsOf(1))];
  // Each of these 800 slots needs 240 kB, and a wave has an eighth of the free memory.
  const input = randomInput("fp32", [200, 2]);
  const summed = routingOf(Array.from({ length: 200 }, (_, token) => [token % 2, token % 3 ? 1 : 0]));
  const routings = [summed, { ...summed, weights: undefined }];
  const { outputs } = await backend.run(routings.map((routing) => ({ experts, input, routing })));
  for (const [i, routing] of routings.entries()) await expectRouted(weightsOf, input, routing, outputs[i]);
});

test("closing gives all the memory back", async () => {
  vi.stubEnv("FAKE_CUDA_BYTES", String(0.75 * GIB));
  for (let round = 0; round < 3; round++) {
    const backend = await openBackend({ backend: "cuda" });
    await backend.load(seededWeights({ hiddenSize: 2048, intermediateSize: 2048 }));
    await backend.close();
  }
});

test("a fault on the GPU fails the pass with the driver's words", async () => {
  const backend = await openCudaBackend();
  const expert = await backend.load(seededWeights({ hiddenSize: 8, intermediateSize: 8 }));
  vi.stubEnv("FAKE_CUDA_FAULT", "1");
  await expect(backend.run([{ expert, input: randomInput("fp32", [1, 8]) }])).rejects.toMatchObject({
    code: "backend-failed",
    message: "the cuda backend failed: cuStreamSynchronize failed: unspecified launch failure",
  });
});

test.each([
  ["FAKE_CUDA_GPUS", "0", "cuInit failed: no CUDA-capable device is detected"],
  ["FAKE_CUDA_VERSION", "11080", "NVIDIA's driver is for CUDA 11; upgrade it"],
  ["FAKE_CUDA_VERSION", "12080", "has no libcublas.so.12"],
  ["FAKE_CUDA_BYTES", "1000", "cuMemAlloc_v2 failed: out of memory"],
])("with %s=%s, opening names the cause", async (name, value, cause) => {
  vi.stubEnv(name, value);
  await expect(openCudaBackend()).rejects.toMatchObject({
    code: "backend-unavailable",
    message: expect.stringContaining(cause),
  });
});

test.each([
  [13_000, "site/nvidia/cu13/lib/libcublas.so.13", "site/nvidia/cu13/lib/libnvrtc.so.13"],
  [13_000, "site/nvidia/cublas/lib/libcublas.so.12", "site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"],
  [12_080, "prefix/lib/libcublas.so.12", "toolkit/lib64/libnvrtc.so.12"],
])("a driver for %i finds %s and %s", async (version, cublas, nvrtc) => {
  // The second line is the current folder, as Python lists it.
  const folder = scratchFolder({ python3: '#!/bin/sh\nprintf "%s\\n" "$ROOT/prefix" "" "$ROOT/site"\n' });
  chmodSync(join(folder, "python3"), 0o755);
  linkStandIn(folder, [cublas, nvrtc, "site/nvidia/cu14/lib/libcublas.so.14"]);
  vi.stubEnv("LLMKIT_CUDA_DIR", undefined);
  vi.stubEnv("CUDA_HOME", join(folder, "toolkit"));
  vi.stubEnv("PATH", folder);
  vi.stubEnv("ROOT", folder);
  const { loadLibrary } = loadNativeAddon().cuda;
  const addon = {
    driverVersion: () => version,
    loadLibrary: (path) => loadLibrary(path === "libcuda.so.1" ? standIn : path),
  };
  expect(await loadCudaLibraries(addon)).toMatchObject({
    cublas: join(folder, cublas),
    nvrtc: join(folder, nvrtc),
  });
});

function useRealCompiler(capability) {
  const folder = linkStandIn(scratchFolder({}), ["libcuda.so.1", "libcublas.so.12"]);
  for (const file of readdirSync(nvrtcFolder)) symlinkSync(join(nvrtcFolder, file), join(folder, file));
  vi.stubEnv("LLMKIT_CUDA_DIR", folder);
  vi.stubEnv("FAKE_CUDA_CAPABILITY", capability);
}

test.each(["70", "75", "80", "89", "90"])(
  "the real NVRTC compiles the kernels for sm_%s",
  async (capability) => {
    useRealCompiler(capability);
    const backend = await openCudaBackend();
    const weights = seededWeights({ hiddenSize: 8, intermediateSize: 8 });
    const input = randomInput("fp32", [1, 8]);
    const { outputs } = await backend.run([{ expert: await backend.load(weights), input }]);
    await expectCorrect(weights, input, outputs[0]);
  },
);

test("an NVRTC that is older than the GPU says so", async () => {
  useRealCompiler("120");
  await expect(openCudaBackend()).rejects.toThrow(/nvrtcCompileProgram failed: .*--gpu-architecture/);
});
