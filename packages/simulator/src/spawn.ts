import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { ChildMessage } from "./child.js";
import { SimulatorError, type SimulatorErrorCode } from "./error.js";
import type { SimulatorOptions } from "./option-table.js";
import { settingsOf } from "./settings.js";

export interface SpawnedSimulator {
  /** With no path and no final slash. */
  url: string;
  port: number;
  pid: number;
  /** Resolves once the log is flushed and the process has gone. */
  close(): Promise<void>;
}

// This file is one level below the package both as source and bundled, so the path holds for both.
const childFile = new URL("../dist/child.js", import.meta.url);

const START_TIMEOUT_MS = 30_000;
const CLOSE_TIMEOUT_MS = 10_000;

/** How many characters of a dead child's stderr its error quotes. */
const STDERR_TAIL_LENGTH = 2000;

/** Serves from a child process, which lives until `close()` or until this process ends in any way. */
export async function spawnSimulator(options: SimulatorOptions = {}): Promise<SpawnedSimulator> {
  // Bad options are refused before a process is started for them.
  settingsOf(options);
  const child = spawn(process.execPath, [fileURLToPath(childFile)], {
    // Outside the terminal's process group, the child keeps serving after Ctrl-C while the caller winds down.
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    serialization: "advanced",
  });
  let stderr = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_TAIL_LENGTH);
  });

  let failure: SimulatorError | undefined;
  /** Keeps the first failure, which is the cause of any that follow. */
  const fail = (what: string): SimulatorError => {
    failure ??= new SimulatorError("child-failed", `the simulator's process ${what}`);
    return failure;
  };
  const gone = new Promise<void>((done) => {
    child.on("error", (error) => {
      fail(`failed: ${error.message}`);
      done();
    });
    child.on("close", (code, signal) => {
      if (code !== 0) fail(`ended with ${signal ?? `exit code ${code}`} ${stderr}`.trim());
      done();
    });
  });
  const ready = new Promise<{ url: string; port: number }>((done) => {
    child.on("message", (message: ChildMessage) => {
      if ("url" in message) {
        done(message);
        return;
      }
      const { code, option, problem } = message;
      failure ??= new SimulatorError(code as SimulatorErrorCode, message.message, { option, problem });
    });
  });
  const killAfter = (timeoutMs: number, action: string): NodeJS.Timeout =>
    setTimeout(() => {
      fail(`did not ${action} in ${timeoutMs / 1000} s`);
      child.kill("SIGKILL");
    }, timeoutMs);
  // A send fails only if the child has gone, which `gone` reports.
  const send = (message: SimulatorOptions | "close"): unknown => child.send?.(message, () => undefined);

  // The options go over the channel, since arguments would show the keys to other users.
  send(options);
  const startTimer = killAfter(START_TIMEOUT_MS, "start");
  const address = await Promise.race([ready, gone]);
  clearTimeout(startTimer);
  if (!address) throw fail("ended before it served");

  const close = async (): Promise<void> => {
    send("close");
    const closeTimer = killAfter(CLOSE_TIMEOUT_MS, "close");
    await gone;
    clearTimeout(closeTimer);
    if (failure) throw failure;
  };
  let closed: Promise<void> | undefined;
  return {
    url: address.url,
    port: address.port,
    pid: child.pid as number,
    close: () => (closed ??= close()),
  };
}
