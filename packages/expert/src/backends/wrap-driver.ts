import type { Warning } from "@llmkit/results";
import { codeOf, messageOf } from "@llmkit/system";
import { bytesPerElement, dtypes, elementCount, type Tensor } from "@llmkit/tensor";
import { ExpertError } from "../error.js";
import { describeShape, largerSize, requireMemory } from "../memory.js";
import { checkShape } from "../weights.js";
import type { Backend, Driver, DriverExpert, Expert, Job, Pass } from "./types.js";

export function wrapDriver(driver: Driver, computeThreads: number, warnings: Warning[]): Backend {
  const loaded = new Map<Expert, DriverExpert>();
  let closing: Promise<void> | undefined;
  let previous: Promise<unknown> = Promise.resolve();

  function inTurn<T>(action: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (closing) return Promise.reject(new ExpertError("backend-failed", "the backend is closed"));
    const result = previous.then(action).catch((cause) => {
      signal?.throwIfAborted();
      if (cause instanceof ExpertError) throw cause;
      const code = codeOf(cause) === "ENOMEM" ? "insufficient-memory" : "backend-failed";
      throw new ExpertError(code, `the ${driver.name} backend failed: ${messageOf(cause)}`, { cause });
    });
    previous = result.then(ignore, ignore);
    return result;
  }

  async function runGrouped(jobs: readonly Job[]): Promise<Pass> {
    const groups = new Map<DriverExpert, number[]>();
    jobs.forEach(({ expert, input }, index) => {
      const held = loaded.get(expert);
      if (!held) throw new ExpertError("invalid-input", "the job's expert was not loaded by this backend");
      countTokens(input, expert.hiddenSize);
      if (!groups.has(held)) groups.set(held, []);
      if (input.data.length > 0) groups.get(held)?.push(index);
    });
    // An input without tokens is its own answer.
    const pass: Pass = { outputs: jobs.map((job) => job.input), computeMs: 0 };
    for (const [held, indexes] of groups) {
      if (indexes.length === 0) continue;
      const { outputs, computeMs } = await held.forward(indexes.map((index) => jobs[index].input));
      for (const [i, index] of indexes.entries()) pass.outputs[index] = outputs[i];
      pass.computeMs += computeMs;
    }
    return pass;
  }

  return {
    name: driver.name,
    device: driver.device,
    computeThreads,
    warnings,
    load: (weights, { signal } = {}) =>
      inTurn(async () => {
        const shape = checkShape(weights);
        requireMemory(
          driver.hostBytes(shape),
          `${describeShape(shape)} on ${driver.name}`,
          largerSize(shape),
        );
        const held = await driver.load(weights, signal);
        const expert = Object.freeze({ ...shape, kernel: held.kernel, weightBytes: held.weightBytes });
        loaded.set(expert, held);
        return expert;
      }, signal),
    run: (jobs) => inTurn(() => runGrouped(jobs)),
    close() {
      closing ??= previous.then(() => driver.close());
      return closing;
    },
  };
}

/** Throws `invalid-input` unless the tensor is hidden states of this size. */
export function countTokens({ dtype, shape, data }: Tensor, hiddenSize: number): number {
  if (shape.at(-1) !== hiddenSize) {
    const problem = `the input has shape [${shape.join(", ")}], but its last dimension must be the hidden size`;
    throw new ExpertError("invalid-input", `${problem}, ${hiddenSize}`);
  }
  const count = elementCount(shape);
  if (!dtypes.includes(dtype) || data.length !== count * bytesPerElement(dtype)) {
    throw new ExpertError(
      "invalid-input",
      `the input's ${data.length} bytes are not ${count} ${dtype} values`,
    );
  }
  return count / hiddenSize;
}

function ignore(): void {}
