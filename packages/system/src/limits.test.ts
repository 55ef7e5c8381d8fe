import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { parseGpus } from "./gpus.js";
import { availableMemory, cpuQuota, usableCpus } from "./limits.js";

test("cgroup v2: the tightest ancestor sets the quota", () => {
  const root = scratchFolder({
    "proc/self/cgroup": "0::/pod/app\n",
    "sys/fs/cgroup/pod/cpu.max": "150000 100000\n",
    "sys/fs/cgroup/pod/app/cpu.max": "max 100000\n",
  });
  expect([cpuQuota(root), usableCpus(root)]).toEqual([1.5, 1]);
});

test("cgroup v1 in a container, where the host's path is not mounted", () => {
  const root = scratchFolder({
    "proc/self/cgroup": "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
  });
  expect([cpuQuota(root), usableCpus(root)]).toEqual([0.5, 1]);
});

test("no limit is no quota", () => {
  const unlimited = {
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
  };
  expect(cpuQuota(scratchFolder({ "proc/self/cgroup": "4:cpu:/", ...unlimited }))).toBeUndefined();
  expect(cpuQuota(scratchFolder())).toBeUndefined();
});

test.each([
  ["max", 9000 * 1024],
  ["5000", 5000 - 3000 + 700],
])("available memory under a cgroup limit of %s", (limit, expected) => {
  const root = scratchFolder({
    "proc/meminfo": "MemTotal:  99000 kB\nMemAvailable:   9000 kB\n",
    "proc/self/cgroup": "0::/\n",
    "sys/fs/cgroup/memory.max": limit,
    "sys/fs/cgroup/memory.current": "3000",
    "sys/fs/cgroup/memory.stat": "anon 2300\ninactive_file 500\nactive_file 200\n",
  });
  expect(availableMemory(root)).toBe(expected);
});

test("nvidia-smi's table is read", () => {
  expect(parseGpus("0, 550.54.15, 81559, NVIDIA H100 80GB HBM3\r\n1, 580.95, [N/A], NVIDIA GB10\n")).toEqual([
    { index: 0, driver: "550.54.15", memoryBytes: 81559 * 2 ** 20, name: "NVIDIA H100 80GB HBM3" },
    { index: 1, driver: "580.95", name: "NVIDIA GB10" },
  ]);
  expect(parseGpus("No devices were found\n")).toEqual([]);
});
