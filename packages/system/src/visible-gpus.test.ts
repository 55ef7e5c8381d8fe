import { expect, test } from "vitest";
import { parseGpus } from "./gpus.js";
import { selectGpus } from "./visible-gpus.js";

const gpus = parseGpus("0, 580.1, 81559, H100\n1, 580.1, 23034, L4\n");
const listing = "GPU 0: H100 (UUID: GPU-ab12-0)\nGPU 1: L4 (UUID: GPU-ab34-1)\n";

test.each([
  [undefined, ["H100", "L4"]],
  ["", []],
  ["1, 0", ["L4", "H100"]],
  ["1,-1,0", ["L4"]],
  ["7,0", []],
  ["GPU-ab34-1", ["L4"]],
  ["GPU-ab3,GPU-ab1", ["L4", "H100"]],
  ["GPU-ab", []],
  ["0,1,0", []],
  ["GPU-ab1,GPU-ab12", []],
  ["0 1", ["H100"]],
  ["+01", ["L4"]],
  ["0,GPU-ab34-1", ["H100"]],
  ["GPU-ab34-1,0", ["L4"]],
  ["GPU-AB34-1x", ["L4"]],
  [" GPU-ab34-1", []],
])("CUDA_VISIBLE_DEVICES=%s shows %j", (list, names) => {
  expect(selectGpus(gpus, listing, list).map(({ name }) => name)).toEqual(names);
});

test.each([
  ["in a container", "[Insufficient Permissions]"],
  ["on the host", "81559"],
])("a MIG slice has its own memory %s", (_, total) => {
  const card = parseGpus(`0, 580.1, ${total}, H100\n`);
  const slices = `GPU 0: H100 (UUID: GPU-ab12)
  MIG 3g.40gb     Device  0: (UUID: MIG-cd12)
  MIG 1g.10gb+me  Device  1: (UUID: MIG-ef34)
`;
  const slice = (profile, memoryBytes) => [
    { index: 0, driver: "580.1", name: `H100 MIG ${profile}`, memoryBytes, isSlice: true },
  ];
  expect(selectGpus(card, slices, undefined)).toEqual(slice("3g.40gb", 40e9));
  expect(selectGpus(card, slices, "0")).toEqual(slice("3g.40gb", 40e9));
  expect(selectGpus(card, slices, "MIG-ef34")).toEqual(slice("1g.10gb+me", 10e9));
});
