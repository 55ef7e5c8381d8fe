// A probe can crash in native code, or stick in a call that no signal ends, so each has a process of its own.
import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Finding, Task } from "./types.js";

// Both the source and the bundle keep this file one level below the package.
const probeProgram = fileURLToPath(new URL("../dist/probe.js", import.meta.url));

/** Never rejects, and returns by `timeoutMs` whatever the probe does. Undefined if `signal` aborts first. */
export function isolate(task: Task, timeoutMs: number, signal?: AbortSignal): Promise<Finding | undefined> {
  if (signal?.aborted) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    // In a group of its own, so that one signal ends whatever it started.
    const child = fork(probeProgram, [JSON.stringify(task)], {
      detached: true,
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let said = "";
    child.stderr?.on("data", (text) => {
      said = (said + text).slice(-2000);
    });
    let ended = false;
    const end = (finding?: Finding): void => {
      if (ended) return;
      ended = true;
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      killGroup(child.pid);
      // Its exit is not awaited: on a hung mount there is none.
      child.stderr?.destroy();
      child.channel?.unref();
      child.unref();
      resolve(finding);
    };
    const broken = (detail: string): void => end({ status: "broken", detail });
    const abort = (): void => end();
    const timer = setTimeout(() => broken(`no answer in ${timeoutMs / 1000} s, the --timeout`), timeoutMs);
    signal?.addEventListener("abort", abort);
    child.on("message", (finding) => end(finding as Finding));
    child.on("error", (error) => broken(`the check could not start: ${error.message}`));
    child.on("exit", (code, killedBy) => {
      const cause = /^\w*Error\b.*$/m.exec(said)?.[0];
      broken(`the check crashed with ${killedBy ?? `exit code ${code}`}${cause ? `: ${cause}` : ""}`);
    });
  });
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, "SIGKILL");
  } catch {
    // All of it has ended already.
  }
}
