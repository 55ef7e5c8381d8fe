import { expect, test } from "vitest";
import { findGpuSheet, gpuSheets } from "./index.js";

test.each([
  ["NVIDIA H100 80GB HBM3", "h100"],
  ["NVIDIA H100 PCIe", "h100-pcie"],
  ["NVIDIA H100 NVL", "h100-nvl"],
  ["NVIDIA H200 NVL", "h200-nvl"],
  ["NVIDIA A100-SXM4-80GB", "a100-80gb"],
  ["NVIDIA A100 80GB PCIe", "a100-80gb-pcie"],
  ["NVIDIA A100-PCIE-40GB", "a100-40gb-pcie"],
  ["NVIDIA B300 SXM6 AC", "b300"],
  ["NVIDIA GB200", "gb200"],
  ["NVIDIA GB10", "gb10"],
  ["NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx-pro-6000-server"],
  ["NVIDIA GeForce RTX 4090", "rtx-4090"],
  ["Tesla T4", "t4"],
  ["AMD Instinct MI300X", "mi300x"],
  ["h200_sxm", "h200"],
  ["NVIDIA H100 80GB", undefined],
])("the name %s is %s", (name, sheet) => {
  expect(findGpuSheet(name)?.name).toBe(sheet);
});

test("no sheet hides another, and narrower formats are never slower", () => {
  for (const sheet of gpuSheets) {
    expect(findGpuSheet(sheet.name)).toBe(sheet);
    if (sheet.fp4Flops) expect(sheet.fp4Flops, sheet.name).toBeGreaterThan(sheet.fp8Flops);
  }
});
