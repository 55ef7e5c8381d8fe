// Files that each format's own package wrote must decode to that package's values, and compute right.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { fromFloat32, toFloat32 } from "@llmkit/tensor";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startLineProcess } from "../../../test/line-process.js";
import { llamaPython, python } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import {
  describeModel,
  matrices,
  openBackend,
  openCheckpoint,
  referenceForward,
  rmsError,
} from "../src/index.js";
import { randomInput } from "./backend-suite.js";

const EXPERTS = [0, 1, 2];
/** About twice what rounding the activations to 8 bits costs. */
const MAX_RMS_ERROR = 0.025;

function usePeer(interpreter, script) {
  let peer;
  beforeAll(() => {
    peer = startLineProcess(interpreter, [fileURLToPath(new URL(script, import.meta.url))]);
  });
  afterAll(() => peer.stop());
  return (command) => peer.ask(command);
}

const floatsIn = (...path) => new Float32Array(new Uint8Array(readFileSync(join(...path))).buffer);

async function open(weights) {
  const model = await describeModel({ weights });
  const source = await openCheckpoint(weights, model, { layers: model.moeLayers, experts: EXPERTS });
  const backend = await openBackend({ backend: "native" });
  onTestFinished(() => Promise.all([source.close(), backend.close()]));
  return { model, source, backend };
}

/** `dtype` is what the package rounds its decoded weights to. Resolves to the model's format. */
async function expectSame(weights, folder, dtype = "fp32") {
  const { model, source, backend } = await open(weights);
  const input = randomInput("fp32", [13, model.hiddenSize]);
  for (const layer of model.moeLayers) {
    for (const id of EXPERTS) {
      const expert = await source.weightsOf(layer, id);
      for (const matrix of matrices) {
        const theirs = floatsIn(folder, "decoded", `${layer}.${id}.${matrix}`);
        const into = new Float32Array(theirs.length);
        const rows = await expert.readRows(matrix, 0, into);
        const ours = toFloat32(fromFloat32(rows ? toFloat32(rows) : into, dtype));
        const differing = theirs.filter((value, index) => value !== ours[index]).length;
        expect([matrix, differing, new Set(theirs.subarray(0, 1000)).size > 15]).toEqual([matrix, 0, true]);
      }
      const { outputs } = await backend.run([{ expert: await backend.load(expert), input }]);
      const reference = await referenceForward(expert, toFloat32(input));
      expect(rmsError(toFloat32(outputs[0]), reference.outputs)).toBeLessThan(MAX_RMS_ERROR);
    }
  }
  return model.weightFormat ?? model.dtype;
}

describe("GGUF", () => {
  const write = usePeer(llamaPython, "gguf_peer.py");

  test.each([
    ...["Q4_0", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "BF16"].map((recipe) => [
      { recipe },
      recipe.toLowerCase(),
    ]),
    [{ recipe: "F16" }, "fp16"],
    [{ recipe: "F32" }, "fp32"],
    [{ recipe: "MXFP4_MOE", pure: false }, "mxfp4"],
    [{ recipe: "Q4_K_M", pure: false, layers: 4, split: true }, "q4_k+q6_k"],
    [{ recipe: "Q4_K_M", pure: false, layers: 4, inner: 352 }, "q5_0+q8_0+q4_k"],
    [{ recipe: "Q5_K", fused: true }, "q5_k"],
  ])("%j is %s", async (options, format) => {
    const folder = scratchFolder();
    expect(await expectSame(await write({ folder, ...options }), folder)).toBe(format);
  });

  test("another type is refused by name", async () => {
    const weights = await write({ folder: scratchFolder(), recipe: "Q3_K" });
    await expect(describeModel({ weights })).rejects.toThrow(
      /ffn_\w+_exps.weight is Q3_K; the types that are/,
    );
  });
});

describe("safetensors", () => {
  const write = usePeer(python, "safetensors_peer.py");
  const compressed = (preset, weights) => ({ writer: "compressed_tensors", preset, weights });

  test.each([
    [compressed("W4A16", { group_size: 32 }), "int4"],
    [compressed("W4A16"), "int4"],
    [compressed("W4A16", { strategy: "channel", group_size: null }), "int4"],
    [compressed("W4A16_ASYM"), "int4"],
    [compressed("NVFP4A16"), "nvfp4"],
    [compressed("MXFP4A16"), "mxfp4"],
    [compressed("FP8_DYNAMIC"), "fp8"],
    [compressed("FP8_BLOCK"), "fp8"],
    [compressed("FP8"), "fp8"],
    [compressed("MXFP8A16"), "fp8"],
    [{ writer: "gptq", group_size: 128 }, "gptq"],
    [{ writer: "gptq", group_size: -1 }, "gptq"],
    [{ writer: "gptq", group_size: 32, desc_act: true }, "gptq"],
    [{ writer: "gptq", group_size: 64, checkpoint_format: "gptq_v2" }, "gptq"],
    [{ writer: "awq", group_size: 128 }, "awq"],
    [{ writer: "modelopt" }, "nvfp4"],
    [{ writer: "block_fp8", scale_fmt: "float", block: [128, 128] }, "fp8"],
    [{ writer: "block_fp8", scale_fmt: "ue8m0", block: [32, 64] }, "fp8"],
  ])("%j is %s", async (options, format) => {
    const folder = scratchFolder();
    expect(await expectSame(folder, folder, await write({ folder, ...options }))).toBe(format);
  });

  test("8-bit integers are refused by name", async () => {
    const folder = scratchFolder();
    await write({ folder, ...compressed("W8A16") });
    await expect(describeModel({ weights: folder })).rejects.toThrow("weight_packed is int8");
  });

  test("gpt-oss gives the outputs of transformers' experts, with their biases and clamp", async () => {
    const folder = scratchFolder();
    await write({ folder, writer: "gpt_oss" });
    expect(await expectSame(folder, folder)).toBe("mxfp4");
    const { source } = await open(folder);
    for (const id of EXPERTS) {
      const { outputs } = await referenceForward(await source.weightsOf(0, id), floatsIn(folder, "tokens"));
      expect(rmsError(floatsIn(folder, `outputs.${id}`), outputs)).toBeLessThan(1e-5);
    }
  });
});
