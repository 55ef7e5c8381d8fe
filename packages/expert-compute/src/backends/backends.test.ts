import { readdirSync, readFileSync } from "node:fs";
import { describeNumaNode } from "@llmkit/system";
import { fromFloat32, toFloat32 } from "@llmkit/tensor";
import { describe, expect, onTestFinished, test } from "vitest";
import { backendSuite, randomInput } from "../../test/backend-suite.js";
import { layoutOf } from "../quantized/formats.js";
import { seededWeights } from "../seeded-weights.js";
import { isQuantized, weightFormats } from "../weight-format.js";
import { kernelNames } from "./names.js";
import { openNative } from "./native.js";
import { loadNativeAddon } from "./native-addon.js";
import { openBackend } from "./open.js";

function kernelsFor(format) {
  const layout = isQuantized(format) ? layoutOf(format) : undefined;
  return loadNativeAddon().kernels({ ...layout, factor: 1, weightType: layout?.codeType ?? format }, 256);
}

describe("wasm", () => backendSuite({ backend: "wasm" }, weightFormats));

// Kernels that this CPU lacks run under emulation, in test/kernels.interop.test.ts.
for (const kernel of kernelNames) {
  const supported = weightFormats.filter((format) => kernelsFor(format).includes(kernel));
  if (supported.length > 0) describe(`native ${kernel}`, () => backendSuite({ kernel }, supported));
}

test.each(["fp32", "q4_k", "q8_0", "fp8"])(
  "a token's %s result depends on neither its batch nor the thread count",
  async (weightFormat) => {
    const input = randomInput("fp32", [40, 512]);
    const run = async (computeThreads, inputs) => {
      const backend = await openBackend({ backend: "native", computeThreads });
      const expert = await backend.load(
        seededWeights({ hiddenSize: 512, intermediateSize: 2048, weightFormat }),
      );
      const { outputs } = await backend.run(inputs.map((each) => ({ expert, input: each })));
      await backend.close();
      await expect(backend.run([])).rejects.toThrow("closed");
      return toFloat32(outputs.at(-1));
    };
    expect(await run(4, [randomInput("fp32", [3, 512]), input])).toEqual(await run(1, [input]));
  },
);

test("a cancelled native pass stops early, and harms no later one", async () => {
  const driver = openNative(1);
  onTestFinished(driver.close);
  const { number } = await driver.load(seededWeights({ hiddenSize: 4, intermediateSize: 4000 }));
  const lastValue = async (tokens, cancel) => {
    const [input, output] = [1, 0].map((value) =>
      fromFloat32(new Float32Array(4 * tokens).fill(value), "fp32", [tokens, 4]),
    );
    const stop = new AbortController();
    const pass = driver.forward([{ input, output, slots: new Int32Array(tokens).fill(number) }], stop.signal);
    if (cancel) stop.abort();
    await pass;
    return toFloat32(output).at(-1);
  };
  expect(await lastValue(500_000, true)).toBe(0);
  expect(await lastValue(1, false)).not.toBe(0);
});

/** The CPUs that each of this process's threads may run on. */
function threadMasks() {
  return readdirSync("/proc/self/task").map((task) => {
    const status = readFileSync(`/proc/self/task/${task}/status`, "utf8");
    return /Cpus_allowed_list:\s*(\S+)/.exec(status)[1];
  });
}

test.runIf(describeNumaNode(0))(
  "the pool stays on its node's CPUs, and borrowed threads are given back",
  async () => {
    const cpu = describeNumaNode(0).cpus.at(-1);
    const [ownMask] = threadMasks();
    const driver = openNative(4, undefined, { node: 0, cpus: [cpu] });
    onTestFinished(driver.close);
    const { number } = await driver.load(seededWeights({ hiddenSize: 20, intermediateSize: 12 }));
    const input = randomInput("fp32", [2, 20]);
    const output = randomInput("fp32", [2, 20]);
    await driver.forward([{ input, slots: Int32Array.of(number, number), output }]);
    const pinnedMasks = threadMasks().filter((mask) => mask !== ownMask);
    expect(pinnedMasks).toEqual(ownMask === String(cpu) ? [] : Array(3).fill(String(cpu)));
  },
);
