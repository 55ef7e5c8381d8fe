import { codeOf, messageOf, sum } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { ExpertError } from "../error.js";
import { describeShape, optionToShrink, requireMemory } from "../memory.js";
import { checkShape, type ExpertShape } from "../shape.js";
import type { ExpertWeights } from "../weights.js";
import { type Driver, type DriverJob, SKIPPED_SLOT } from "./driver.js";
import { toDriverJob } from "./jobs.js";
import type { Backend, Expert, ExpertJob, Pass } from "./types.js";

/** Adds what every backend shares: checks of the arguments, one call at a time, and errors that are `ExpertError`s. */
export function wrapDriver(
  driver: Driver,
  computeThreads: number,
  warnings: Warning[],
  numaNode?: number,
): Backend {
  const expertNumbers = new Map<Expert, number>();
  const bytesByNumber = new Map<number, number>();
  let closing: Promise<void> | undefined;
  let lastCall: Promise<unknown> = Promise.resolve();

  /** Runs `action` once every earlier call has ended, whether or not that failed. */
  function enqueue<Result>(action: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    if (closing) return Promise.reject(new ExpertError("backend-failed", "the backend is closed"));
    const result = lastCall.then(action).catch((cause) => {
      signal?.throwIfAborted();
      if (cause instanceof ExpertError) throw cause;
      const code = codeOf(cause) === "ENOMEM" ? "insufficient-memory" : "backend-failed";
      throw new ExpertError(code, `the ${driver.name} backend failed: ${messageOf(cause)}`, { cause });
    });
    // The result is dropped here, so that the queue does not keep the last outputs alive.
    lastCall = result.then(ignore, ignore);
    return result;
  }

  function checkRoom(shape: ExpertShape, count: number): void {
    const what = `${describeShape(shape, count)} on ${driver.name}`;
    requireMemory(driver.hostBytes(shape, count), what, optionToShrink(shape, count), numaNode);
    driver.checkDeviceRoom?.(shape, count);
  }

  async function load(weights: ExpertWeights, signal?: AbortSignal): Promise<Expert> {
    const shape = checkShape(weights);
    checkRoom(shape, 1);
    const { number, kernel, weightBytes } = await driver.load(weights, signal);
    const expert = Object.freeze({ ...shape, kernel, weightBytes });
    expertNumbers.set(expert, number);
    bytesByNumber.set(number, weightBytes);
    return expert;
  }

  async function run(jobs: readonly ExpertJob[], signal?: AbortSignal): Promise<Pass> {
    signal?.throwIfAborted();
    const driverJobs = jobs.map((job) => toDriverJob(job, expertNumbers));
    const withTokens = driverJobs.filter(({ input }) => input.data.length > 0);
    const computeMs = withTokens.length > 0 ? await driver.forward(withTokens, signal) : 0;
    signal?.throwIfAborted();
    const read = expertsOf(withTokens);
    return {
      outputs: driverJobs.map(({ output }) => output),
      computeMs,
      expertsRead: read.length,
      bytesRead: sum(read.map((number) => bytesByNumber.get(number) as number)),
    };
  }

  return {
    name: driver.name,
    device: driver.device,
    computeThreads,
    cacheBytes: driver.cacheBytes,
    warnings,
    checkRoom,
    load: (weights, { signal } = {}) => enqueue(() => load(weights, signal), signal),
    run: (jobs, { signal } = {}) => enqueue(() => run(jobs, signal), signal),
    close() {
      closing ??= lastCall.then(() => driver.close());
      return closing;
    },
  };
}

function expertsOf(jobs: readonly DriverJob[]): number[] {
  const numbers = new Set<number>();
  for (const { slots } of jobs) {
    for (const number of slots) {
      if (number !== SKIPPED_SLOT) numbers.add(number);
    }
  }
  return [...numbers];
}

function ignore(): void {}
