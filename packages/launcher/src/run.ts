import { codeOf } from "@llmkit/core";
import { buildCommand } from "./command.js";
import { type GpuMemoryCheck, watchGpuMemory } from "./gpu-memory.js";
import { ServerLog } from "./log/server-log.js";
import type { LaunchSettings } from "./options.js";
import { type ServerProcess, startProcess } from "./process/start.js";
import { isAlive } from "./process/table.js";
import { type ServerExit, stopServer } from "./stop.js";
import { pollUntil, within } from "./waiting.js";
import type { ServerWatch } from "./watch.js";

/** A server that has failed has no requests to finish. */
const FAILED_GRACE_MS = 500;
/** How long the log of a server that has exited may take to arrive. */
const LAST_LINES_MS = 250;
// Before a stop, these give a server that may be dying the time to exit, and then its exit and its log the time to
// be diagnosed. The last is longer than any wait in `ServerWatch`.
const EXIT_WAIT_MS = 50;
const DIAGNOSIS_WAIT_MS = 1000;
const VERDICT_WAIT_MS = 1500;

interface RunParts {
  settings: LaunchSettings;
  command: string;
  child: ServerProcess;
  log: ServerLog;
  watch: ServerWatch;
  isGpuMemoryFree: GpuMemoryCheck;
  releasePort(): void;
}

/** One server's life, from its start to the one stop that every way of ending leads to. */
export class ServerRun {
  readonly pid: number;
  readonly command: string;
  readonly #parts: RunParts;
  readonly #exitDiagnosed: Promise<void>;
  #ready = false;
  #stopping?: Promise<ServerExit>;

  static async start(
    settings: LaunchSettings,
    watch: ServerWatch,
    releasePort: () => void,
  ): Promise<ServerRun> {
    const command = buildCommand(settings);
    const isGpuMemoryFree = await watchGpuMemory(settings);
    settings.signal?.throwIfAborted();
    const log = await ServerLog.open(settings.logFile, command.masker, watch);
    try {
      const child = await startProcess(command, settings.cwd, (output) => log.read(output));
      return new ServerRun({
        settings,
        command: command.text,
        child,
        log,
        watch,
        isGpuMemoryFree,
        releasePort,
      });
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  private constructor(parts: RunParts) {
    const { child, log, watch, settings } = parts;
    this.#parts = parts;
    this.pid = child.pid;
    this.command = parts.command;
    this.#exitDiagnosed = child.exited.then(async (exit) => {
      await log.catchUp(LAST_LINES_MS);
      watch.exited(exit);
      // The rest is stopped at once, because its workers hold the GPU, and because its process id may be given out again.
      this.stop();
    });
    settings.signal?.addEventListener("abort", this.#onAbort);
    if (settings.signal?.aborted) this.#onAbort();
  }

  markReady(): void {
    this.#ready = true;
    this.#parts.watch.ready();
    // Listing the tree records the workers while their ancestry still shows. A crash would cut it.
    this.#parts.child.tree.living();
  }

  stop(timeoutMs = this.#parts.settings.stopTimeoutMs): Promise<ServerExit> {
    if (!this.#stopping) {
      this.#stopping = this.#stop(timeoutMs);
      // Whoever awaits `stop` gets the error; an abort or an exit has nobody to tell.
      this.#stopping.catch(() => {});
    }
    return this.#stopping;
  }

  readonly #onAbort = (): void => {
    this.#parts.watch.error(this.#parts.settings.signal?.reason);
    this.stop();
  };

  async #stop(timeoutMs: number): Promise<ServerExit> {
    const { child, log, watch, settings, isGpuMemoryFree, releasePort } = this.#parts;
    if (!watch.signal.aborted) await this.#awaitVerdict();
    watch.retire();
    const { aborted, reason } = watch.signal;
    const hasFailed = aborted && reason !== settings.signal?.reason;
    const graceMs = this.#ready && !hasFailed ? timeoutMs : Math.min(timeoutMs, FAILED_GRACE_MS);
    // A start that failed on its port, or for no known reason, may have lost the port to another process.
    const mayHaveLostPort = ["port-in-use", "unknown"].includes(codeOf(reason) ?? "");
    const ownsPort = this.#ready || !mayHaveLostPort;
    try {
      return await stopServer({ child, settings, isGpuMemoryFree, ownsPort }, graceMs);
    } finally {
      settings.signal?.removeEventListener("abort", this.#onAbort);
      await log.close();
      releasePort();
    }
  }

  /** A caller often sees a dying server's broken connection, and stops it, before we have seen why. */
  async #awaitVerdict(): Promise<void> {
    await within(this.#exitDiagnosed, EXIT_WAIT_MS);
    if (!isAlive(this.pid)) await within(this.#exitDiagnosed, DIAGNOSIS_WAIT_MS);
    await pollUntil(() => !this.#parts.watch.isVerdictPending, VERDICT_WAIT_MS);
  }
}
