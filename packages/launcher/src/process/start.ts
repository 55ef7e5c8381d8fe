import { type ChildProcess, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { codeOf } from "@llmkit/core";
import { supervisorFile } from "../assets.js";
import type { ServerCommand } from "../command.js";
import { LauncherError } from "../error.js";
import { within } from "../waiting.js";
import { type Exit, LOG_FD, type StartRequest, type SupervisorReport, type TimedExit } from "./messages.js";
import { ProcessTree, type TreeRoot } from "./tree.js";

const DISMISS_WAIT_MS = 2000;

export interface SupervisedProcess {
  pid: number;
  tree: ProcessTree;
  /** Resolves when the first process ends, or with `undefined` if the supervisor is lost first. */
  ended: Promise<TimedExit | undefined>;
  /** Lets the supervisor go. */
  dismiss(): Promise<void>;
}

export interface ServerProcess extends SupervisedProcess {
  exited: Promise<Exit | undefined>;
}

/** Starts a server under a supervisor. `read` gets its stdout and stderr before any of it can be lost. */
export async function startProcess(
  command: ServerCommand,
  cwd: string | undefined,
  read: (output: Readable) => void,
): Promise<ServerProcess> {
  const program = command.masker.mask(command.argv[0]);
  const child = await supervise({ argv: command.argv, env: command.env, cwd }, program, read);
  return { ...child, exited: child.ended.then((ending) => ending?.exit) };
}

/** `program` is the name to give in errors. */
export async function supervise(
  request: StartRequest,
  program: string,
  read = (output: Readable): void => void output.resume(),
): Promise<SupervisedProcess> {
  const supervisor = spawn(process.execPath, [supervisorFile], {
    // The supervisor gets a session of its own, so that a signal to our whole group leaves it to clean up.
    detached: true,
    env: { ...process.env, NODE_OPTIONS: undefined },
    stdio: ["ignore", "ignore", "ignore", "pipe", "ipc"],
  });
  const gone = new Promise<unknown>((resolve) => supervisor.on("exit", resolve).on("error", resolve));
  const dismiss = async (): Promise<void> => {
    if (supervisor.connected) supervisor.disconnect();
    await within(gone, DISMISS_WAIT_MS);
    supervisor.unref();
  };
  const ended = new Promise<TimedExit | undefined>((resolve) => {
    supervisor.on("message", (report: SupervisorReport) => {
      if (report.type === "exited") resolve(report);
    });
    gone.then(() => resolve(undefined));
  });
  if (supervisor.pid !== undefined) {
    read(supervisor.stdio[LOG_FD] as Readable);
    supervisor.send(request);
  }
  try {
    const root = await waitForStart(supervisor, gone, program);
    return { pid: root.pid, tree: new ProcessTree(root), ended, dismiss };
  } catch (error) {
    await dismiss();
    throw error;
  }
}

function waitForStart(supervisor: ChildProcess, gone: Promise<unknown>, program: string): Promise<TreeRoot> {
  return new Promise((resolve, reject) => {
    supervisor.on("message", (report: SupervisorReport) => {
      if (report.type === "started") resolve(report.root);
      if (report.type === "not-started") reject(cannotRun(program, report.code));
    });
    gone.then((reason) => {
      const why = codeOf(reason) ?? supervisor.signalCode ?? `exit code ${reason}`;
      reject(new LauncherError("unknown", `cannot run the supervisor ${supervisorFile} (${why})`));
    });
  });
}

function cannotRun(program: string, code: string | undefined): LauncherError {
  // Only the first word is shown, because a whole command line given as one item may hold a key.
  const name = program.replace(/ .*/s, " …");
  const problem = whyMissing(program, code);
  if (!problem) return new LauncherError("unknown", `cannot run ${name} (${code})`);
  return new LauncherError("engine-missing", `cannot run ${name}: ${problem}`, { option: "command" });
}

function whyMissing(program: string, code: string | undefined): string | undefined {
  if (code === "EACCES") return "it is not an executable file";
  if (code !== "ENOENT" && code !== "ENOTDIR") return undefined;
  if (program.includes(" ")) return "not found; give each argument as an item of its own";
  return "not found; install it, or give its path in command";
}
