import { formatRanges, parseRanges } from "@llmkit/core";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { cacheBytes, describeNumaNode } from "./topology.js";

test.each([
  ["0-3,8", "0-3,8"],
  [" 8, 2 - 3,0–2,", "0-3,8"],
  ["65535", "65535"],
])("%s is the set %s", (text, canonical) => {
  expect(formatRanges(parseRanges(text))).toBe(canonical);
});

test.each(["", "3-1", "-1", "1,,2", "1.5", "0-65536", "1,024", "a"])("%j is no set", (text) => {
  expect(parseRanges(text)).toBeUndefined();
});

function twoSockets() {
  const caches = [0, 1, 2, 3].flatMap((cpu) =>
    [
      [1, "48K", cpu],
      [2, "1024K", cpu],
      [3, "32768K", cpu < 2 ? "0-1" : "2-3"],
    ].flatMap((values, index) =>
      ["level", "size", "shared_cpu_list"].map((name, at) => [
        `sys/devices/system/cpu/cpu${cpu}/cache/index${index}/${name}`,
        `${values[at]}\n`,
      ]),
    ),
  );
  return scratchFolder({
    ...Object.fromEntries(caches),
    "proc/self/status": "Cpus_allowed:\t7\nCpus_allowed_list:\t0-2\n",
    "sys/devices/system/node/node1/cpulist": "2-3\n",
    "sys/devices/system/node/node1/meminfo":
      "Node 1 MemTotal: 99 kB\nNode 1 MemFree:  10 kB\nNode 1 Active(anon): 50 kB\nNode 1 Active(file): 3 kB\nNode 1 Inactive(file): 4 kB\n",
    "sys/devices/system/node/node2/cpulist": "\n",
  });
}

test("a node gives the CPUs that may be used, and its free and file memory", () => {
  const root = twoSockets();
  expect(describeNumaNode(1, root)).toEqual({ cpus: [2], availableBytes: 17 * 1024 });
  expect([describeNumaNode(2, root).cpus, describeNumaNode(3, root)]).toEqual([[], undefined]);
});

test("a shared cache counts once", () => {
  const root = twoSockets();
  const mib = (cpus) => cacheBytes(cpus, root) / 2 ** 20;
  expect([mib([0, 1]), mib(undefined), cacheBytes([9], root)]).toEqual([34, 67, undefined]);
});
