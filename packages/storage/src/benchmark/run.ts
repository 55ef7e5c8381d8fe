// The benchmark runs in a child process. A process with a call stuck on a hung mount cannot exit, and the caller
// must be able to. It also keeps the caller's work out of the CPU figures, and frees the buffers at the end.
import { fork } from "node:child_process";
import type { Socket } from "node:net";
import { stopReason } from "@llmkit/results";
import { benchmarkProgram } from "../assets.js";
import { StorageError } from "../error.js";
import type { LastReport, Order, Report } from "./messages.js";
import type { StorageBenchmarkOptions, StoragePlan, StorageResult } from "./options.js";
import { removeScratch } from "./scratch.js";
import { checkRequest, depthLists, type Settings } from "./settings.js";

// After its last report, a child that is not stuck has exited by then.
const EXIT_MS = 1000;

/** Checks the options, the path, the space and the memory, and says what would run. It writes nothing. */
export async function planStorageBenchmark(options: StorageBenchmarkOptions = {}): Promise<StoragePlan> {
  const { signal, onProgress: _progress, onCase: _case, ranks, ...request } = options;
  return (await supervise(
    "plan",
    checkRequest(request, ranks?.rankInfo),
    signal,
    () => undefined,
  )) as StoragePlan;
}

/**
 * Tests that pages read back as written, then measures. Throws if nothing could be measured. Once something is,
 * a failure, corruption or an abort gives the document so far, with its `error` set.
 */
export async function runStorageBenchmark(options: StorageBenchmarkOptions = {}): Promise<StorageResult> {
  const { signal, onProgress, onCase, ranks, ...request } = options;
  const settings = checkRequest(request, ranks?.rankInfo);
  const callbackFailed = new AbortController();
  const stop = AbortSignal.any([callbackFailed.signal, ...(signal ? [signal] : [])]);
  let callbacks: Promise<unknown> = Promise.resolve();
  const call = (callback: () => unknown): void => {
    callbacks = callbacks.then(callback).catch((error) => callbackFailed.abort(error));
  };
  let scratch: string | undefined;
  let soFar: StorageResult | undefined;
  try {
    const document = await supervise("run", settings, stop, (report, go) => {
      if (report.type === "barrier")
        ranks?.barrier(report.terms).then(go, (error) => callbackFailed.abort(error));
      if (report.type === "scratch") scratch = report.path;
      if (report.type === "progress") call(() => onProgress?.(report.progress));
      if (report.type !== "case") return;
      soFar = report.document;
      call(() => onCase?.(report.document));
    }).finally(() => callbacks);
    soFar = document as StorageResult;
    // The child knows that it was stopped, but not that another rank was the cause.
    if (soFar.error?.code === "interrupted" && signal?.aborted) soFar.error = stopReason(undefined, signal);
    callbackFailed.signal.throwIfAborted();
    return soFar;
  } catch (error) {
    const crashed = (error as StorageError).code === "benchmark-crashed";
    if (crashed && scratch) await removeScratch(scratch, settings.timeoutMs).catch(() => undefined);
    if (!soFar) throw error;
    if (ranks && soFar.error?.code === "corrupt-page") return soFar;
    return { ...soFar, error: stopReason(error, signal) };
  }
}

async function supervise(
  type: "plan" | "run",
  settings: Settings,
  signal: AbortSignal | undefined,
  onReport: (report: Report, go: () => void) => void,
): Promise<unknown> {
  signal?.throwIfAborted();
  const { entries, numjobs } = depthLists(settings);
  const depth = Math.max(...entries) * Math.max(...numjobs);
  const child = fork(benchmarkProgram, {
    execArgv: ["--expose-gc", "--max-semi-space-size=2"],
    // The node engine takes a thread for each request, and some must be left for cleaning up after a hang.
    env: { ...process.env, UV_THREADPOOL_SIZE: String(Math.min(1024, depth + 4)) },
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    // Out of reach of a signal to the group, so that it lives to remove its files.
    detached: true,
  });
  const order = (message: Order): unknown => child.connected && child.send(message, () => undefined);
  const interrupt = (): unknown => order({ type: "stop" });
  let log = "";
  child.stderr?.on("data", (text) => {
    log = `${log}${text}`.slice(-500);
  });
  signal?.addEventListener("abort", interrupt);
  order({ type, settings });

  let last: LastReport | undefined;
  let timer: NodeJS.Timeout | undefined;
  const ending = await new Promise<string>((ended) => {
    child.on("error", (error) => ended(error.message));
    child.on("close", (code, killedBy) => ended(killedBy ?? `exit code ${code}`));
    child.on("message", (report: Report) => {
      if (report.type !== "done" && report.type !== "failed")
        return onReport(report, () => order({ type: "go" }));
      last = report;
      timer = setTimeout(ended, EXIT_MS, "stuck");
    });
  });
  clearTimeout(timer);
  signal?.removeEventListener("abort", interrupt);
  if (ending === "stuck") {
    child.kill("SIGKILL");
    if (child.connected) child.disconnect();
    (child.stderr as Socket).destroy();
    child.unref();
  }

  if (last?.type === "done") return last.value;
  if (last) signal?.throwIfAborted();
  if (last) throw new StorageError(last.code, last.message, { option: last.option, cause: last.stack });
  const hint =
    ending === "SIGKILL" ? "it may have run out of memory" : log.trim().split("\n").slice(-3).join(" ");
  throw new StorageError(
    "benchmark-crashed",
    `the measuring process ended with ${ending}${hint && `; ${hint}`}`,
  );
}
