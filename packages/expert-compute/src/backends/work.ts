// Turns callers' jobs into a driver's work, checking them on the way.
import { bytesPerElement, dtypes, elementCount, type Tensor } from "@llmkit/tensor";
import { ExpertError } from "../error.js";
import type { Expert, Job, Routing, Work } from "./types.js";

/** Throws `invalid-input` unless the tensor is hidden states of this size. */
export function countTokens({ dtype, shape, data }: Tensor, hiddenSize: number): number {
  if (shape.at(-1) !== hiddenSize) {
    const problem = `the input has shape [${shape.join(", ")}], but its last dimension must be the hidden size`;
    throw invalidInput(`${problem}, ${hiddenSize}`);
  }
  const count = elementCount(shape);
  if (!dtypes.includes(dtype) || data.length !== count * bytesPerElement(dtype))
    throw invalidInput(`the input's ${data.length} bytes are not ${count} ${dtype} values`);
  return count / hiddenSize;
}

/** Throws `invalid-input` unless the input is a matrix, and the routing has the same slots for each of its rows. */
export function checkRouting(input: Tensor, { topK, ids, weights }: Routing): void {
  if (input.shape.length !== 2)
    throw invalidInput(`the input has shape [${input.shape.join(", ")}], not [tokens, hidden]`);
  const tokens = countTokens(input, input.shape[1]);
  if (!(Number.isInteger(topK) && topK >= 1) || ids.length !== tokens * topK)
    throw invalidInput(`${ids.length} expert ids are not ${topK} for each of ${tokens} tokens`);
  if (weights && weights.length !== ids.length)
    throw invalidInput(`there are ${weights.length} routing weights for ${ids.length} expert ids`);
}

export function workOf(job: Job, numbers: ReadonlyMap<Expert, number>): Work {
  const { input } = job;
  const numberOf = (expert: Expert | undefined, id: number): number => {
    const number = expert && numbers.get(expert);
    if (!expert || number === undefined)
      throw invalidInput(`the job's expert ${id} was not loaded by this backend`);
    if (expert.hiddenSize !== input.shape.at(-1)) countTokens(input, expert.hiddenSize);
    return number;
  };
  if ("expert" in job) {
    const slots = new Int32Array(countTokens(input, job.expert.hiddenSize)).fill(numberOf(job.expert, 0));
    return { input, slots, output: uninitialised(input, input.shape) };
  }
  const { topK, ids, weights } = job.routing;
  checkRouting(input, job.routing);
  const [tokens, hiddenSize] = input.shape;
  return {
    input,
    slots: Int32Array.from(ids).map((id) => (id === -1 ? -1 : numberOf(job.experts[id], id))),
    weights,
    output: uninitialised(input, weights ? input.shape : [tokens, topK, hiddenSize]),
  };
}

/** Not zeroed: a pass writes every byte. */
function uninitialised({ dtype }: Tensor, shape: readonly number[]): Tensor {
  const { buffer } = Buffer.allocUnsafeSlow(elementCount(shape) * bytesPerElement(dtype));
  return { dtype, shape, data: new Uint8Array(buffer) };
}

export function invalidInput(problem: string): ExpertError {
  return new ExpertError("invalid-input", problem);
}
