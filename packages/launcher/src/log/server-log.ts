import type { WriteStream } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { codeOf, type Masker, MIB } from "@llmkit/core";
import { LauncherError } from "../error.js";
import { within } from "../waiting.js";
import { LineBuffer } from "./lines.js";

const CLOSE_WAIT_MS = 2000;

export interface LogListener {
  line(line: string): void;
  /** The file can take no more. Lines still come. */
  error(error: LauncherError): void;
}

/** Copies a server's output, masked, to a file and a listener. */
export class ServerLog {
  readonly #buffer: LineBuffer;
  readonly #listener: LogListener;
  readonly #file?: WriteStream;
  #output?: Readable;
  #closing = false;
  #outputClosed: Promise<unknown> = Promise.resolve();

  static async open(path: string | undefined, masker: Masker, listener: LogListener): Promise<ServerLog> {
    if (path === undefined) return new ServerLog(masker, listener);
    try {
      await mkdir(dirname(path), { recursive: true });
      const file = (await open(path, "w")).createWriteStream({ highWaterMark: MIB });
      file.on("error", (error) => listener.error(unwritable(path, error)));
      return new ServerLog(masker, listener, file);
    } catch (error) {
      throw unwritable(path, error);
    }
  }

  private constructor(masker: Masker, listener: LogListener, file?: WriteStream) {
    this.#buffer = new LineBuffer(masker);
    this.#listener = listener;
    this.#file = file;
  }

  read(output: Readable): void {
    this.#output = output;
    this.#outputClosed = finished(output, { writable: false })
      .catch(() => {})
      .then(() => this.#pass(this.#buffer.flush()));
    output.on("data", (chunk: Buffer) => this.#pass(this.#buffer.push(chunk)));
    this.#file?.on("drain", () => output.resume());
    this.#file?.on("error", () => output.resume());
  }

  /** Passes on what an ended server wrote last. The wait is limited, as a child may still hold the pipe. */
  async catchUp(limitMs: number): Promise<void> {
    await within(this.#outputClosed, limitMs);
  }

  async close(): Promise<void> {
    // What is left in the pipe is little, and must not be lost to a slow disk.
    this.#closing = true;
    this.#output?.resume();
    await this.catchUp(CLOSE_WAIT_MS);
    this.#output?.destroy();
    await this.#outputClosed;
    if (this.#file) await finished(this.#file.end()).catch(() => {});
  }

  #pass(text: string): void {
    if (!text) return;
    // A slow disk holds up the server, rather than filling our memory.
    if (this.#file?.writable) {
      const hasRoom = this.#file.write(text);
      if (!hasRoom && !this.#closing) this.#output?.pause();
    }
    for (const line of text.split(/[\r\n]+/)) {
      if (line.trim()) this.#listener.line(line);
    }
  }
}

function unwritable(path: string, cause: unknown): LauncherError {
  const message = `cannot write the log to ${path} (${codeOf(cause)})`;
  return new LauncherError("log-unwritable", message, { option: "logFile", cause });
}
