import { LauncherError } from "./error.js";
import { classifyLogLine } from "./log/classify.js";
import { Diagnosis } from "./log/diagnosis.js";
import type { LogListener } from "./log/server-log.js";
import type { LaunchOptions } from "./options.js";
import type { Exit } from "./process/messages.js";
import { countOomKills } from "./process/table.js";

/** How long the log may run on after a fatal line: for a retry, or for the traceback that names the cause. */
const VERDICT_DELAY_MS = { failed: 250, crashed: 1000 };

/** Follows one server's log and exit, and aborts `signal` with the first reason that it is of no more use. */
export class ServerWatch implements LogListener {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #diagnosis = new Diagnosis();
  readonly #oomKillsBefore = countOomKills();
  #onLine: LaunchOptions["onLine"];
  #timer?: NodeJS.Timeout;
  #retired = false;

  constructor(onLine: LaunchOptions["onLine"]) {
    this.#onLine = onLine;
  }

  /** Whether a fatal line has come, and the log still has time to take it back or to explain it. */
  get isVerdictPending(): boolean {
    return this.#diagnosis.state !== "fine" && !this.#retired;
  }

  line(line: string): void {
    const lineClass = classifyLogLine(line);
    try {
      this.#onLine?.(line, lineClass);
    } catch (error) {
      this.#onLine = undefined;
      this.error(error);
    }
    if (this.#retired) return;
    const before = this.#diagnosis.state;
    this.#diagnosis.add(line, lineClass);
    const { state } = this.#diagnosis;
    if (state === before) return;
    clearTimeout(this.#timer);
    if (state !== "fine") this.#timer = setTimeout(() => this.#fail(undefined), VERDICT_DELAY_MS[state]);
  }

  error(reason: unknown): void {
    this.#controller.abort(reason);
    this.retire();
  }

  ready(): void {
    this.#diagnosis.markReady();
  }

  exited(exit: Exit | undefined): void {
    if (this.#retired) return;
    if (exit) {
      this.#fail(exit);
    } else {
      this.error(
        new LauncherError("unknown", "the server's supervisor was killed, so the server is stopped"),
      );
    }
  }

  timedOut(message: string): void {
    this.error(this.#diagnosis.timeout(message));
  }

  /** Ends the diagnosis, because a server that is told to stop logs what looks like a crash. */
  retire(): void {
    this.#retired = true;
    clearTimeout(this.#timer);
  }

  #fail(exit: Exit | undefined): void {
    this.error(this.#diagnosis.failure(exit, countOomKills() > this.#oomKillsBefore));
  }
}
