// The error of our integer kernels and of ggml's, against float64. Both get the weights that ggml quantised, and the
// same tokens.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  countUp,
  describeModel,
  type Expert,
  openBackend,
  openCheckpoint,
  referenceForward,
  rmsError,
} from "@llmkit/expert-compute";
import { fromFloat32, toFloat32 } from "@llmkit/tensor";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { buildGgmlLayer, startGgml, stopAll } from "./ggml.js";

const TYPES = ["q4_k", "q5_k", "q6_k", "q8_0", "q4_0", "q5_0", "q5_1", "iq4_nl", "iq4_xs", "mxfp4"];
const TOKENS = 16;
/** Our error may be 1.1 times ggml's. */
const TARGET = 1 / 1.1;

export async function compareQuantizedError(): Promise<Comparison[]> {
  await buildGgmlLayer();
  const comparisons: Comparison[] = [];
  for (const type of TYPES) comparisons.push(await inTempFolder((folder) => compareType(type, folder)));
  return comparisons;
}

async function compareType(type: string, folder: string): Promise<Comparison> {
  const ggml = await startGgml(type);
  await ggml["ggml plain"].ask(`save ${folder} ${TOKENS}`).finally(() => stopAll(ggml));
  const inputs = await readFloats(join(folder, "inputs"));
  const { actual, expected } = await computeBoth(join(folder, "model.gguf"), inputs);
  const ours = rmsError(actual, expected);
  const theirs = rmsError(await readFloats(join(folder, "outputs")), expected);
  const figures = `llmkit ${ours.toFixed(4)}, ggml ${theirs.toFixed(4)} relative RMS`;
  return { name: type, figures, ratios: [theirs / ours], target: TARGET };
}

/** Each token's mean over all the experts, from our kernels and in float64. */
async function computeBoth(
  weights: string,
  inputs: Float32Array,
): Promise<{ actual: Float32Array; expected: Float64Array }> {
  const model = await describeModel({ weights });
  const { numExperts, hiddenSize } = model;
  const source = await openCheckpoint(weights, model, { layers: [0], experts: countUp(numExperts) });
  const backend = await openBackend({ backend: "native" });
  try {
    const experts: Expert[] = [];
    const expected = new Float64Array(inputs.length);
    for (const id of countUp(numExperts)) {
      const expert = await source.weightsOf(0, id);
      experts.push(await backend.load(expert));
      const { outputs } = await referenceForward(expert, inputs);
      for (const [index, value] of outputs.entries()) expected[index] += value / numExperts;
    }
    const ids = new Int32Array(TOKENS * numExperts).map((_, slot) => slot % numExperts);
    const routing = { topK: numExperts, ids, weights: new Float32Array(ids.length).fill(1 / numExperts) };
    const { outputs } = await backend.run([
      { experts, routing, input: fromFloat32(inputs, "fp32", [TOKENS, hiddenSize]) },
    ]);
    return { actual: toFloat32(outputs[0]), expected };
  } finally {
    await Promise.all([source.close(), backend.close()]);
  }
}

async function readFloats(path: string): Promise<Float32Array> {
  return new Float32Array(new Uint8Array(await readFile(path)).buffer);
}
