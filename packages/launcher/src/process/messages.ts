// What the launcher and its supervisor process send each other.
import type { TreeRoot } from "./tree.js";

/** The supervisor's descriptor that becomes the server's stdout and stderr: one, so that lines keep their order. */
export const LOG_FD = 3;

export interface StartRequest {
  argv: string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
  /** Files for stdout and stderr, in place of `LOG_FD`. */
  outputFiles?: [stdout: string, stderr: string];
}

export interface Exit {
  exitCode: number | null;
  signal: NodeJS.Signals | null;
}

export interface TimedExit {
  exit: Exit;
  /** From the start of the first process to its end. */
  seconds: number;
}

export type SupervisorReport =
  | { type: "started"; root: TreeRoot }
  | { type: "not-started"; code?: string }
  | ({ type: "exited" } & TimedExit);
