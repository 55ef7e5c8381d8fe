import { dtypes, toFloat32 } from "@llmkit/tensor";
import { describe, expect, test } from "vitest";
import { backendSuite, randomInput } from "../../test/backend-suite.js";
import { seededWeights } from "../weights.js";
import { loadNativeAddon } from "./native.js";
import { openBackend } from "./open.js";
import { kernelNames } from "./types.js";

describe("wasm", () => backendSuite({ backend: "wasm" }, dtypes));

// Kernels that this CPU lacks run under emulation, in test/kernels.interop.test.ts.
for (const kernel of kernelNames) {
  const supported = dtypes.filter((_, index) => loadNativeAddon().kernels(index).includes(kernel));
  if (supported.length > 0) describe(`native ${kernel}`, () => backendSuite({ kernel }, supported));
}

test("a token's native result depends on neither its batch nor the thread count", async () => {
  const input = randomInput("fp32", [40, 300]);
  const run = async (computeThreads, inputs) => {
    const backend = await openBackend({ backend: "native", computeThreads });
    const expert = await backend.load(seededWeights({ hiddenSize: 300, intermediateSize: 2000 }));
    const { outputs } = await backend.run(inputs.map((each) => ({ expert, input: each })));
    await backend.close();
    await expect(backend.run([])).rejects.toThrow("closed");
    return toFloat32(outputs.at(-1));
  };
  expect(await run(4, [randomInput("fp32", [3, 300]), input])).toEqual(await run(1, [input]));
});
