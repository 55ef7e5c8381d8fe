import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";

// A benchmark needs a moment to stop its server and remove its scratch files.
const GRACE_MS = 10_000;

export interface ShellOptions {
  cwd?: string;
  stdoutFile: string;
  stderrFile: string;
  signal: AbortSignal;
}

export interface ShellExit {
  /** The exit code, or the name of the signal that ended it. */
  status: number | string;
  seconds: number;
}

/** Output goes to files, so that reading it costs the command nothing. What the command leaves running is ended. */
export async function runShell(command: string, options: ShellOptions): Promise<ShellExit> {
  const { cwd, signal } = options;
  const files = [await open(options.stdoutFile, "w"), await open(options.stderrFile, "w")];
  let ending: Promise<void> | undefined;
  let group: number | undefined;
  const end = (): void => {
    if (group !== undefined) ending ??= endGroup(group);
  };
  const kill = (): unknown => group !== undefined && signalGroup(group, "SIGKILL");
  try {
    signal.throwIfAborted();
    const start = performance.now();
    const child = spawn("/bin/sh", ["-c", command], {
      cwd,
      detached: true,
      stdio: ["ignore", files[0].fd, files[1].fd],
    });
    group = child.pid;
    signal.addEventListener("abort", end);
    process.on("exit", kill);
    const [code, signalName] = await once(child, "exit");
    const seconds = (performance.now() - start) / 1000;
    signal.throwIfAborted();
    return { status: code ?? signalName, seconds };
  } finally {
    signal.removeEventListener("abort", end);
    end();
    await ending;
    process.off("exit", kill);
    await Promise.all(files.map((file) => file.close()));
  }
}

async function endGroup(group: number): Promise<void> {
  signalGroup(group, "SIGTERM");
  const deadline = performance.now() + GRACE_MS;
  while (signalGroup(group, 0) && performance.now() < deadline) await setTimeout(20);
  signalGroup(group, "SIGKILL");
}

function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}
