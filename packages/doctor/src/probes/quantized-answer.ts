// Runs a small quantised expert on a backend, and compares the answers with the float64 reference.
import { normalAt, streamKey } from "@llmkit/core";
import {
  type Backend,
  RMS_TOLERANCE,
  referenceForward,
  rmsError,
  seededWeights,
  type WeightFormat,
} from "@llmkit/expert-compute";

/** One superblock of a K-quant. */
const SIZE = 256;
/** Enough for the tiles that unpack the weights once, and for a short tile after them. */
const TOKENS = 19;

/** Runs the expert in each weight format, and throws on a wrong answer. Returns the kernels that ran. */
export async function checkQuantizedAnswers(
  backend: Pick<Backend, "load" | "run">,
  formats: readonly WeightFormat[],
): Promise<string[]> {
  const key = streamKey(1);
  const tokens = new Float32Array(TOKENS * SIZE).map((_, index) => normalAt(key, index));
  const input = { dtype: "fp32" as const, shape: [TOKENS, SIZE], data: new Uint8Array(tokens.buffer) };
  const kernels: string[] = [];
  for (const weightFormat of formats) {
    const weights = seededWeights({ hiddenSize: SIZE, intermediateSize: SIZE, weightFormat });
    const expert = await backend.load(weights);
    kernels.push(expert.kernel);
    const { outputs } = await backend.run([{ expert, input }]);
    const actual = new Float32Array(Uint8Array.from(outputs[0].data).buffer);
    const error = rmsError(actual, (await referenceForward(weights, tokens)).outputs);
    if (Number.isNaN(error) || error > RMS_TOLERANCE) {
      throw new Error(`wrong answer in ${weightFormat}: off by ${(100 * error).toPrecision(2)}%`);
    }
  }
  return kernels;
}
