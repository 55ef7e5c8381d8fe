import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { askFirstGpu } from "../../../test/gpu.js";
import { findVisibleGpus } from "../src/index.js";

const COUNT_DEVICES = `
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
count = ctypes.c_int(0)
driver.cuInit(0)
driver.cuDeviceGetCount(ctypes.byref(count))
print(count.value)
`;

const uuid = askFirstGpu("uuid");
const lists = [
  ...["0", "99", "", "-1", "none", "all", "0,99", "99,0", "0,-1", "0,", ",0", " 0", "0 ", "0,0"],
  ...["00", "+0", "0x", "0.0", "0 1", "0;1", "[0]", '"0"', "-0", "0,0,99", "0,99,0"],
  ...["UUID", "UUID,0", "0,UUID", "UUID,UUID", "UUID,99", " UUID", "UUID ", "UUIDx"],
  ...["PREFIX", "UPPER", "BARE", "GPU-", "GPU-0000"],
];

test.each(lists)("CUDA_VISIBLE_DEVICES=%j shows the GPUs that the driver shows", async (list) => {
  const spellings = { UUID: uuid, PREFIX: uuid.slice(0, 8), UPPER: uuid.toUpperCase(), BARE: uuid.slice(4) };
  const env = { CUDA_VISIBLE_DEVICES: list.replace(/UUID|PREFIX|UPPER|BARE/g, (name) => spellings[name]) };
  const count = execFileSync("python3", ["-c", COUNT_DEVICES], { env: { ...process.env, ...env } });
  expect(await findVisibleGpus(env)).toHaveLength(Number(count));
});
