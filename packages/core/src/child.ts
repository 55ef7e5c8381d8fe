// Ends a child process together with everything that it started.

/** Signals the process group that `pid` leads. The child must have been started with `detached: true`. */
export function killProcessGroup(pid: number | undefined, signal: NodeJS.Signals = "SIGKILL"): void {
  if (pid === undefined) return;
  try {
    process.kill(-pid, signal);
  } catch {
    // The whole group has ended already.
  }
}
