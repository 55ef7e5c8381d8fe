import { MIB } from "@llmkit/core";
import { afterEach, expect, test, vi } from "vitest";
import { recordedNvidiaSmi } from "../../../test/recorded.js";
import { readGpuField, readGpuStates } from "./gpus.js";
import { findVisibleGpus } from "./visible-gpus.js";

afterEach(() => vi.unstubAllEnvs());

test("a real H200's answers are read", async () => {
  vi.stubEnv("PATH", recordedNvidiaSmi());
  const gpus = await findVisibleGpus({ CUDA_VISIBLE_DEVICES: "GPU-0123abcd" });
  expect(gpus).toEqual([{ index: 0, name: "NVIDIA H200", driver: "580.178.04", memoryBytes: 143_771 * MIB }]);

  const fields = ["compute_cap", "memory.free", "memory.used"];
  const values = await Promise.all(fields.map((field) => readGpuField(gpus[0], field)));
  expect(values).toEqual(["9.0", "143156", "0"]);

  const [state] = await readGpuStates();
  expect(state.values).toEqual({
    sm_clock_mhz: 1560,
    temperature_c: 61,
    power_w: 692.08,
    utilization_percent: 90,
    memory_used_mib: 8953,
  });
});
