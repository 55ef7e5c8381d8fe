// Starts the measuring process, and waits for its answer.
// The benchmark runs in a child process because a process with a call stuck on a hung mount cannot exit, and the
// caller must be able to. That also keeps the caller's work out of the CPU figures, and frees the buffers at the end.
import { type ChildProcess, fork } from "node:child_process";
import type { StorageResult } from "@llmkit/results";
import { benchmarkProgram } from "../assets.js";
import { MAX_THREAD_POOL_SIZE } from "../engines/node.js";
import { StorageError, type StorageErrorCode } from "../error.js";
import type { ChildMessage, EventMessage, FinalMessage, ParentMessage, TaskMessage } from "./messages.js";
import { maxDepthOf, type StorageSettings } from "./settings.js";
import type { StoragePlan } from "./types.js";

/** A child that has not exited this long after its final message is stuck in the kernel. */
const EXIT_GRACE_MS = 1000;
/** Threads beyond the depth, which can still clean up when every request hangs. */
const SPARE_POOL_THREADS = 4;
/** How much of the end of the child's stderr is kept, and how much of that an error shows. */
const KEPT_STDERR_CHARACTERS = 2000;
const SHOWN_STDERR_LINES = 3;

/** `passBarrier` answers a `barrier` message. */
export type EventHandler = (message: EventMessage, passBarrier: () => void) => void;

/** Gives the plan or the result, as the task asks. An abort asks the child to stop, and still waits for its answer. */
export async function runInChild(
  task: TaskMessage,
  signal?: AbortSignal,
  onEvent?: EventHandler,
): Promise<StoragePlan | StorageResult> {
  signal?.throwIfAborted();
  const child = startChild(task.settings);
  const send = (message: ParentMessage): void => {
    // The callback swallows the error of a child that has just died, which its exit reports better.
    if (child.connected) child.send(message, () => undefined);
  };
  const stopChild = (): void => send({ type: "stop" });
  let stderr = "";
  child.stderr?.on("data", (text) => {
    stderr = `${stderr}${text}`.slice(-KEPT_STDERR_CHARACTERS);
  });
  signal?.addEventListener("abort", stopChild);
  send(task);

  let final: FinalMessage | undefined;
  let graceTimer: NodeJS.Timeout | undefined;
  const ending = await new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("close", (exitCode, killedBy) => resolve(killedBy ?? `exit code ${exitCode}`));
    child.on("message", (message: ChildMessage) => {
      if (message.type === "done" || message.type === "failed") {
        final = message;
        graceTimer = setTimeout(resolve, EXIT_GRACE_MS, "stuck");
      } else {
        onEvent?.(message, () => send({ type: "pass-barrier" }));
      }
    });
  });
  clearTimeout(graceTimer);
  signal?.removeEventListener("abort", stopChild);
  if (ending === "stuck") abandon(child);

  const log = stderr.trim().split("\n").slice(-SHOWN_STDERR_LINES).join(" ");
  if (!final) throw crashError(ending, log);
  // 3FS's library gives the cause of a failure only in its log.
  const logNote = log && `the measuring process logged: ${log}`;
  if (final.type === "done") {
    if (logNote && "warnings" in final.value) {
      final.value.warnings.push({ code: "engine-log", severity: "note", message: logNote });
    }
    return final.value;
  }
  signal?.throwIfAborted();
  const { code, message, option, problem } = final.error;
  const explained = logNote ? `${message}; ${logNote}` : message;
  throw new StorageError(code as StorageErrorCode, explained, { option, problem, cause: final.stack });
}

function startChild(settings: StorageSettings): ChildProcess {
  // The node engine takes one of the pool's threads for each request in flight.
  const poolSize = Math.min(MAX_THREAD_POOL_SIZE, maxDepthOf(settings) + SPARE_POOL_THREADS);
  return fork(benchmarkProgram, {
    // The child frees each trial's buffers by calling the collector, and a small young generation saves memory.
    execArgv: ["--expose-gc", "--max-semi-space-size=2"],
    env: { ...process.env, UV_THREADPOOL_SIZE: String(poolSize) },
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    // A signal to the caller's process group must not reach the child, which has its files to remove.
    detached: true,
  });
}

/** Lets this process exit, although the child cannot die until the mount answers. */
function abandon(child: ChildProcess): void {
  child.kill("SIGKILL");
  if (child.connected) child.disconnect();
  child.stderr?.destroy();
  child.unref();
}

function crashError(ending: string, log: string): StorageError {
  const hint = ending === "SIGKILL" ? "it may have run out of memory" : log;
  const message = `the measuring process ended with ${ending}`;
  return new StorageError("benchmark-crashed", hint ? `${message}; ${hint}` : message);
}
