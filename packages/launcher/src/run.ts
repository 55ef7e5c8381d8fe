import { codeOf } from "@llmkit/core";
import { buildCommand } from "./command.js";
import { type GpuMemoryCheck, watchGpuMemory } from "./gpu-memory.js";
import { ServerLog } from "./log/server-log.js";
import type { Settings } from "./options.js";
import { type ServerProcess, startProcess } from "./process/start.js";
import { isAlive } from "./process/table.js";
import { type ServerExit, stopServer } from "./stop.js";
import { pollUntil, within } from "./waiting.js";
import type { Watch } from "./watch.js";

/** A server that has failed has no requests to finish. */
const FAILED_GRACE_MS = 500;
const LAST_LINES_MS = 250;

interface Parts {
  settings: Settings;
  command: string;
  child: ServerProcess;
  log: ServerLog;
  watch: Watch;
  isGpuMemoryFree: GpuMemoryCheck;
  releasePort(): void;
}

/** One server's life, from its start to the one stop that every way of ending leads to. */
export class Run {
  readonly pid: number;
  readonly command: string;
  readonly #parts: Parts;
  readonly #exitDiagnosed: Promise<void>;
  #ready = false;
  #stopping?: Promise<ServerExit>;

  static async start(settings: Settings, watch: Watch, releasePort: () => void): Promise<Run> {
    const command = buildCommand(settings);
    const isGpuMemoryFree = await watchGpuMemory(settings.signal);
    settings.signal?.throwIfAborted();
    const log = await ServerLog.open(settings.logFile, command.masker, watch);
    try {
      const child = await startProcess(command, settings.cwd, (output) => log.read(output));
      return new Run({ settings, command: command.text, child, log, watch, isGpuMemoryFree, releasePort });
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  private constructor(parts: Parts) {
    const { child, log, watch, settings } = parts;
    this.#parts = parts;
    this.pid = child.pid;
    this.command = parts.command;
    this.#exitDiagnosed = child.exited.then(async (exit) => {
      await log.catchUp(LAST_LINES_MS);
      watch.exited(exit);
      // At once, because its workers hold the GPU, and because its process id may be given out again.
      this.stop();
    });
    settings.signal?.addEventListener("abort", this.#onAbort);
    if (settings.signal?.aborted) this.#onAbort();
  }

  markReady(): void {
    this.#ready = true;
    this.#parts.watch.ready();
    // Notes the workers while their ancestry still shows: a crash would cut it.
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
    const orderly = this.#ready && (!aborted || reason === settings.signal?.reason);
    const graceMs = Math.min(timeoutMs, orderly ? Infinity : FAILED_GRACE_MS);
    const ownsPort = this.#ready || !["port-in-use", "unknown"].includes(codeOf(reason) ?? "");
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
    await within(this.#exitDiagnosed, 50);
    if (!isAlive(this.pid)) await within(this.#exitDiagnosed, 1000);
    await pollUntil(() => !this.#parts.watch.inDoubt, 1500);
  }
}
