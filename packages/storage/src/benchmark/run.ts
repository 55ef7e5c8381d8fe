// The benchmark's two public functions. Both do their work in a child process.
import { codeOf } from "@llmkit/core";
import type { Ranked } from "@llmkit/ranks";
import { type StorageResult, stopReason } from "@llmkit/results";
import { removeScratch } from "./scratch.js";
import { settingsOf } from "./settings.js";
import { type EventHandler, runInChild } from "./supervise.js";
import type { StorageBenchmarkOptions, StoragePlan } from "./types.js";

/** Checks the options, the path, the space and the memory, and says what would run. It writes nothing. */
export async function planStorageBenchmark(options: StorageBenchmarkOptions = {}): Promise<StoragePlan> {
  const plan = await runInChild({ type: "plan", settings: settingsOf(options) }, options.signal);
  return plan as StoragePlan;
}

/**
 * Tests that pages read back as written, then measures. Throws if nothing could be measured. Once something is,
 * a failure, corruption or an abort gives the document so far, with its `error` set.
 */
export async function runStorageBenchmark(options: StorageBenchmarkOptions = {}): Promise<StorageResult> {
  const { signal, onProgress, onCase, ranks }: Ranked<StorageBenchmarkOptions> = options;
  const settings = settingsOf(options);

  // A callback that throws, or a barrier that fails, stops the child just as the caller's signal does.
  const parentFailure = new AbortController();
  const fail = (error: unknown): void => parentFailure.abort(error);
  const stop = signal ? AbortSignal.any([parentFailure.signal, signal]) : parentFailure.signal;
  // The caller's callbacks run one at a time, in the order of the events.
  let callbacks: Promise<unknown> = Promise.resolve();
  const enqueue = (callback: () => unknown): void => {
    callbacks = callbacks.then(callback).catch(fail);
  };

  let scratchPath: string | undefined;
  let document: StorageResult | undefined;
  const onEvent: EventHandler = (message, passBarrier) => {
    switch (message.type) {
      case "barrier":
        ranks?.barrier(message.terms).then(passBarrier, fail);
        break;
      case "scratch":
        scratchPath = message.path;
        break;
      case "progress":
        enqueue(() => onProgress?.(message.progress));
        break;
      case "case":
        document = message.document;
        enqueue(() => onCase?.(message.document));
        break;
    }
  };

  try {
    const running = runInChild({ type: "run", settings }, stop, onEvent);
    document = (await running.finally(() => callbacks)) as StorageResult;
    // The child knows that it was stopped, and only the signal's reason tells whether another rank was the cause.
    if (document.error?.code === "interrupted" && signal?.aborted) {
      document.error = stopReason(undefined, signal);
    }
    parentFailure.signal.throwIfAborted();
    return document;
  } catch (error) {
    if (codeOf(error) === "benchmark-crashed" && scratchPath) {
      await removeScratch(scratchPath, settings.timeoutMs).catch(() => undefined);
    }
    if (!document) throw error;
    // Corruption on this rank matters more than a barrier that failed meanwhile.
    if (ranks && document.error?.code === "corrupt-page") return document;
    return { ...document, error: stopReason(error, signal) };
  }
}
