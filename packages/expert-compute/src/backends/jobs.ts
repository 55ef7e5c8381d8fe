// Checks callers' jobs, and turns them into a driver's.
import { bytesPerElement, type DType, dtypes, elementCount, type Tensor } from "@llmkit/tensor";
import { ExpertError } from "../error.js";
import { type DriverJob, SKIPPED_SLOT } from "./driver.js";
import type { Expert, ExpertJob, Routing } from "./types.js";

/** Throws `invalid-input` unless the tensor is hidden states of this size, in a known dtype. */
export function countTokens({ dtype, shape, data }: Tensor, hiddenSize: number): number {
  if (shape.at(-1) !== hiddenSize) throw wrongHiddenSize(shape, hiddenSize);
  if (!dtypes.includes(dtype)) {
    throw invalidInput(`the input's dtype must be one of ${dtypes.join(", ")}, got ${JSON.stringify(dtype)}`);
  }
  const count = elementCount(shape);
  if (data.length !== count * bytesPerElement(dtype)) {
    throw invalidInput(`the input's ${data.length} bytes are not ${count} ${dtype} values`);
  }
  return count / hiddenSize;
}

/** Throws `invalid-input` unless the input is a matrix, and the routing has `topK` slots for each of its rows. */
export function checkRouting(input: Tensor, { topK, ids, weights }: Routing): void {
  if (input.shape.length !== 2) {
    throw invalidInput(`the input has shape [${input.shape.join(", ")}], not [tokens, hidden]`);
  }
  const tokens = countTokens(input, input.shape[1]);
  if (!Number.isInteger(topK) || topK < 1 || ids.length !== tokens * topK) {
    throw invalidInput(`${ids.length} expert ids are not ${topK} for each of ${tokens} tokens`);
  }
  if (weights && weights.length !== ids.length) {
    throw invalidInput(`there are ${weights.length} routing weights for ${ids.length} expert ids`);
  }
}

/** `numbers` holds the driver's number for each expert that it has loaded. */
export function toDriverJob(job: ExpertJob, numbers: ReadonlyMap<Expert, number>): DriverJob {
  const { input } = job;

  function numberOf(expert: Expert | undefined, id: number): number {
    const number = expert && numbers.get(expert);
    if (!expert || number === undefined) {
      throw invalidInput(`the job's expert ${id} was not loaded by this backend`);
    }
    if (expert.hiddenSize !== input.shape.at(-1)) throw wrongHiddenSize(input.shape, expert.hiddenSize);
    return number;
  }

  if ("expert" in job) {
    const tokens = countTokens(input, job.expert.hiddenSize);
    const slots = new Int32Array(tokens).fill(numberOf(job.expert, 0));
    return { input, slots, output: allocateOutput(input.dtype, input.shape) };
  }

  checkRouting(input, job.routing);
  const { topK, ids, weights } = job.routing;
  const [tokens, hiddenSize] = input.shape;
  const slots = Int32Array.from(ids).map((id) => (id === SKIPPED_SLOT ? id : numberOf(job.experts[id], id)));
  const outputShape = weights ? input.shape : [tokens, topK, hiddenSize];
  return { input, slots, weights, output: allocateOutput(input.dtype, outputShape) };
}

/** The memory is not zeroed, because a pass writes every byte. */
function allocateOutput(dtype: DType, shape: readonly number[]): Tensor {
  const { buffer } = Buffer.allocUnsafeSlow(elementCount(shape) * bytesPerElement(dtype));
  return { dtype, shape, data: new Uint8Array(buffer) };
}

function wrongHiddenSize(shape: readonly number[], hiddenSize: number): ExpertError {
  return invalidInput(
    `the input has shape [${shape.join(", ")}], but its last dimension must be the hidden size, ${hiddenSize}`,
  );
}

export function invalidInput(message: string): ExpertError {
  return new ExpertError("invalid-input", message);
}
