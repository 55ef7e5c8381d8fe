import { describe, expect, onTestFinished, test } from "vitest";
import { tfjsFolder } from "../../../test/peers.js";
import { openBackend } from "../src/backends/open.js";
import { tfjsDriver } from "../src/backends/tfjs.js";
import { startTfjs } from "../src/backends/tfjs-process.js";
import { wrapDriver } from "../src/backends/wrap-driver.js";
import { seededWeights } from "../src/seeded-weights.js";
import { weightFormats } from "../src/weight-format.js";
import { backendSuite, randomInput } from "./backend-suite.js";
import { signalChild } from "./tfjs-child.js";

process.env.LLMKIT_TFJS_DIR = tfjsFolder;

describe("tfjs on libtensorflow's CPU build", () => backendSuite({ backend: "tfjs" }, weightFormats));

test("only the three matrices stay allocated, even after a failed pass", async () => {
  const tfjs = await startTfjs(1);
  onTestFinished(tfjs.stop);
  const backend = wrapDriver(tfjsDriver(tfjs), 1, []);
  const expert = await backend.load(seededWeights({ hiddenSize: 8, intermediateSize: 16 }));
  for (let i = 0; i < 50; i++) await backend.run([{ expert, input: randomInput("bf16", [4, 8]) }]);
  await expect(
    tfjs.call(
      "forward",
      [
        { expert: 0, floats: 8 },
        { expert: 0, floats: 6 },
      ],
      new Float32Array(14),
    ),
  ).rejects.toThrow("shape");
  expect(await tfjs.call("countTensors")).toBe(3);
});

test("TensorFlow outlives the signals that make its server drain", async () => {
  const tfjs = await startTfjs(1);
  onTestFinished(tfjs.stop);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) signalChild(signal);
  expect(await tfjs.call("countTensors")).toBe(0);
});

test("a TensorFlow that has died gives an error, not a hang", async () => {
  const tfjs = await startTfjs(1);
  await tfjs.stop();
  await expect(tfjs.call("countTensors")).rejects.toThrow("TensorFlow ended (SIGKILL)");
});

test("cuda:0 on the CPU build is an error", async () => {
  await expect(openBackend({ backend: "tfjs", device: "cuda:0" })).rejects.toMatchObject({
    code: "device-unavailable",
    message: expect.stringContaining("finds no usable GPU"),
  });
});
