import { expect, test } from "vitest";
import { fakeSmi } from "../../tuner/test/harness.js";
import { only, project } from "./harness.js";

const UNLIKE = ["Slow GPU", "Fast GPU"];

test.each([
  ["unlike GPUs", UNLIKE, {}, "PCI_BUS_ID"],
  [
    "unlike GPUs in an order that the suite sets",
    UNLIKE,
    { CUDA_DEVICE_ORDER: "FASTEST_FIRST" },
    "FASTEST_FIRST",
  ],
  ["like GPUs", ["Fast GPU", "Fast GPU"], {}, "undefined"],
])("the server's order of %s", async (_, names, env, order) => {
  fakeSmi({ names });
  const { fake, record, read } = project({ env, ...only("server-info") });
  fake({ logsVariable: "CUDA_DEVICE_ORDER" });
  await record();
  expect(read("out-s/server-default.log")).toContain(`CUDA_DEVICE_ORDER=${order}`);
});
