// A probe can crash in native code, or stick in a call that no signal ends, so each has a process of its own.
import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { killProcessGroup } from "@llmkit/core";
import type { Finding, ProbeTask } from "./types.js";

// Both the source and the bundle keep this file one level below the package.
const probeProgram = fileURLToPath(new URL("../dist/probe.js", import.meta.url));

/** The end of a probe's stderr is kept, since it says why the probe crashed. */
const KEPT_STDERR_CHARACTERS = 2000;

/** Never rejects, and returns by `timeoutMs` whatever the probe does. Gives undefined if `signal` aborts first. */
export function runIsolated(
  task: ProbeTask,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Finding | undefined> {
  if (signal?.aborted) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    // The probe leads a process group of its own, so that one signal ends whatever it started.
    const child = fork(probeProgram, [JSON.stringify(task)], {
      detached: true,
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let stderr = "";
    child.stderr?.on("data", (text) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_CHARACTERS);
    });

    let hasEnded = false;
    function end(finding?: Finding): void {
      if (hasEnded) return;
      hasEnded = true;
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      killProcessGroup(child.pid);
      // The probe's exit is not awaited, because a process that is stuck on a hung mount never exits.
      child.stderr?.destroy();
      child.channel?.unref();
      child.unref();
      resolve(finding);
    }
    const endBroken = (detail: string): void => end({ status: "broken", detail });
    const onAbort = (): void => end();

    const timer = setTimeout(() => endBroken(`no answer in ${timeoutMs / 1000} s, the --timeout`), timeoutMs);
    signal?.addEventListener("abort", onAbort);
    child.on("message", (finding) => end(finding as Finding));
    child.on("error", (error) => endBroken(`the check could not start: ${error.message}`));
    child.on("exit", (code, killedBy) => {
      const crash = `the check crashed with ${killedBy ?? `exit code ${code}`}`;
      const errorLine = /^\w*Error\b.*$/m.exec(stderr)?.[0];
      endBroken(errorLine ? `${crash}: ${errorLine}` : crash);
    });
  });
}
