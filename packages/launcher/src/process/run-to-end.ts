import { LauncherError } from "../error.js";
import { supervise } from "./start.js";

// A benchmark needs a moment to stop its server and remove its scratch files.
const GRACE_MS = 10_000;
const KILL_LIMIT_MS = 10_000;

export interface RunToEndOptions {
  argv: string[];
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
  cwd?: string;
  /** Output goes to files, so that reading it costs the program nothing. */
  stdoutFile: string;
  stderrFile: string;
  /** Ends the program, and rejects with the signal's reason. */
  signal: AbortSignal;
}

export interface ProgramExit {
  /** The exit code, or the name of the signal that ended it. */
  status: number | string;
  /** Of the program alone, without the start of its supervisor. */
  seconds: number;
}

/** Runs a program and then ends what it left running. None of it outlives this process, even under SIGKILL. */
export async function runToEnd(options: RunToEndOptions): Promise<ProgramExit> {
  const { argv, env, cwd, stdoutFile, stderrFile, signal } = options;
  signal.throwIfAborted();
  const child = await supervise({ argv, env, cwd, outputFiles: [stdoutFile, stderrFile] }, argv[0]);
  let onAbort = (): void => {};
  try {
    signal.throwIfAborted();
    const aborted = new Promise<undefined>((resolve) => {
      onAbort = () => resolve(undefined);
    });
    signal.addEventListener("abort", onAbort);
    const ending = await Promise.race([child.ended, aborted]);
    signal.throwIfAborted();
    if (!ending) throw new LauncherError("unknown", `the supervisor of ${argv[0]} was killed`);
    return { status: ending.exit.exitCode ?? String(ending.exit.signal), seconds: ending.seconds };
  } finally {
    signal.removeEventListener("abort", onAbort);
    await child.tree.end(GRACE_MS, KILL_LIMIT_MS);
    await child.dismiss();
  }
}
