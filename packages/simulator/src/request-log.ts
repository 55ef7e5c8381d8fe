import { type FileHandle, open } from "node:fs/promises";
import { messageOf } from "@llmkit/core";
import { SimulatorError } from "./error.js";

/** A line of `logFile`. Times are milliseconds on the clock of `process.hrtime`. */
export interface RequestRecord {
  /** As in the reply. */
  id: string;
  /** The `x-request-id` header. */
  requestId?: string;
  route: string;
  /** When the last of the request was read, before it was parsed. */
  receivedAtMs: number;
  /** When each token was written to the socket. Tokens of one event share a time. */
  tokenAtMs: number[];
  promptTokens: number;
  cachedTokens: number;
  /** Those of the cached tokens that came from the second tier. Absent if none did. */
  restoredTokens?: number;
  /** The tokens that were written. */
  outputTokens: number;
  /** Absent if no reply was begun. */
  status?: number;
  /** The kinds of fault that were due, joined by commas. */
  fault?: string;
  /** The client left, or the simulator closed, before the reply ended. */
  aborted?: true;
}

/** Frequent flushes keep each batch so small that formatting it does not delay a token. */
const FLUSH_EVERY_MS = 20;

function logFailed(path: string, cause: unknown): SimulatorError {
  const message = `cannot write the log ${path}: ${messageOf(cause)}`;
  return new SimulatorError("log-failed", message, { cause, option: "logFile" });
}

/** Formats and writes records in batches, outside the turn that ends a request. */
export class RequestLog {
  private pending: RequestRecord[] = [];
  private timer?: NodeJS.Timeout;
  private written: Promise<void> = Promise.resolve();
  private failure?: SimulatorError;

  private constructor(
    private readonly path: string,
    private readonly file: FileHandle,
  ) {}

  /** Keeps what the file holds until `clear`, so that a start that fails destroys nothing. */
  static async open(path: string): Promise<RequestLog> {
    try {
      return new RequestLog(path, await open(path, "a"));
    } catch (cause) {
      throw logFailed(path, cause);
    }
  }

  clear(): Promise<void> {
    return this.enqueue(async () => {
      if ((await this.file.stat()).isFile()) await this.file.truncate();
    });
  }

  add(record: RequestRecord): void {
    this.pending.push(record);
    this.timer ??= setTimeout(() => this.flush(), FLUSH_EVERY_MS);
  }

  /** Rejects if any write failed. */
  async close(): Promise<void> {
    this.flush();
    await this.enqueue(() => this.file.close());
    if (this.failure) throw this.failure;
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const lines = this.pending.map((record) => `${JSON.stringify(record)}\n`).join("");
    this.pending = [];
    if (lines) void this.enqueue(() => this.file.appendFile(lines));
  }

  private enqueue(write: () => Promise<void>): Promise<void> {
    this.written = this.written.then(write).catch((cause) => {
      this.failure ??= logFailed(this.path, cause);
    });
    return this.written;
  }
}
