import { codeOf, messageOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { ExpertError } from "../error.js";
import { describeShape, optionToShrink, requireMemory } from "../memory.js";
import { checkShape, type ExpertShape } from "../weights.js";
import type { Backend, Driver, Expert, Job, Pass } from "./types.js";
import { workOf } from "./work.js";

export function wrapDriver(
  driver: Driver,
  computeThreads: number,
  warnings: Warning[],
  numaNode?: number,
): Backend {
  const numbers = new Map<Expert, number>();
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

  async function run(jobs: readonly Job[], signal?: AbortSignal): Promise<Pass> {
    signal?.throwIfAborted();
    const all = jobs.map((job) => workOf(job, numbers));
    const work = all.filter(({ input }) => input.data.length > 0);
    const computeMs = work.length > 0 ? await driver.forward(work, signal) : 0;
    signal?.throwIfAborted();
    const read = new Set<number>();
    for (const { slots } of work) for (const number of slots) if (number >= 0) read.add(number);
    return { outputs: all.map(({ output }) => output), computeMs, expertsRead: read.size };
  }

  function checkRoom(shape: ExpertShape, count: number): void {
    const what = `${describeShape(shape, count)} on ${driver.name}`;
    requireMemory(driver.hostBytes(shape, count), what, optionToShrink(shape, count), numaNode);
  }

  return {
    name: driver.name,
    device: driver.device,
    computeThreads,
    warnings,
    checkRoom,
    load: (weights, { signal } = {}) =>
      inTurn(async () => {
        const shape = checkShape(weights);
        checkRoom(shape, 1);
        const { number, ...held } = await driver.load(weights, signal);
        const expert = Object.freeze({ ...shape, ...held });
        numbers.set(expert, number);
        return expert;
      }, signal),
    run: (jobs, { signal } = {}) => inTurn(() => run(jobs, signal), signal),
    close() {
      closing ??= previous.then(() => driver.close());
      return closing;
    },
  };
}

function ignore(): void {}
