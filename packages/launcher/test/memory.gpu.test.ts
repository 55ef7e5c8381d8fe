import { expect, test } from "vitest";
import { askFirstGpu, gpuEngineCommand, gpuModel } from "../../../test/gpu.js";
import { launchServer } from "../src/index.js";

const MIB_PER_EXPERT = 864;
const usedMib = () => Number(askFirstGpu("memory.used"));

test.each([
  ["an index", "0", 30_000],
  ["a UUID", askFirstGpu("uuid"), 0],
])("a stopped server's memory is free, on a GPU named by %s", async (_, gpu, stopTimeoutMs) => {
  const before = usedMib();
  const experts = Math.floor(Number(askFirstGpu("memory.free")) / 2 / MIB_PER_EXPERT);
  const server = await launchServer({
    command: gpuEngineCommand(experts),
    env: { CUDA_VISIBLE_DEVICES: gpu },
  });
  const whileServing = usedMib();
  await server.stop({ stopTimeoutMs });
  expect(whileServing).toBeGreaterThan(before + experts * MIB_PER_EXPERT);
  expect(usedMib()).toBeLessThan(before + 256);
});

test("weights that do not fit are gpu-oom, and their memory is free when the launch rejects", async () => {
  const before = usedMib();
  await expect(launchServer({ command: gpuEngineCommand(gpuModel.num_experts) })).rejects.toMatchObject({
    code: "gpu-oom",
    lines: [expect.stringContaining("CUDA out of memory")],
  });
  expect(usedMib()).toBeLessThan(before + 256);
});
