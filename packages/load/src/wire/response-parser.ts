// node:http spends more on each event than reading the socket does, so replies are parsed here.
import { excerpt, ReplyFault } from "./failure.js";

const MAX_HEAD_BYTES = 64 * 1024;
const STATUS_LINE_START = "HTTP/1.";

export interface ResponseHandler {
  /** `headers` is the whole head, in lower case. */
  onHead(status: number, headers: string): void;
  onBody(bytes: string): void;
}

type State = "head" | "chunk-size" | "chunk" | "chunk-end" | "trailer" | "sized" | "until-close" | "done";

/** One HTTP/1.1 response, fed in pieces of any size as strings of one character a byte. */
export class ResponseParser {
  readonly #handler: ResponseHandler;
  #state: State = "head";
  #line = "";
  #head = "";
  #remaining = 0;
  /** Whether the connection can carry another request once this response is done. */
  reusable = false;

  constructor(handler: ResponseHandler) {
    this.#handler = handler;
  }

  get done(): boolean {
    return this.#state === "done";
  }

  /** Whether a closed connection is this response's proper end. */
  get endsAtClose(): boolean {
    return this.#state === "until-close";
  }

  get betweenChunks(): boolean {
    return this.#state === "chunk-size" && this.#line === "";
  }

  push(bytes: string): void {
    let at = 0;
    while (at < bytes.length) {
      const state = this.#state;
      if (state === "chunk" || state === "sized" || state === "until-close") {
        const end = Math.min(bytes.length, at + this.#remaining);
        this.#remaining -= end - at;
        if (this.#remaining === 0) this.#state = state === "chunk" ? "chunk-end" : "done";
        this.#handler.onBody(bytes.slice(at, end));
        at = end;
      } else if (state === "done") {
        this.reusable = false;
        return;
      } else {
        at = this.#readLine(bytes, at);
      }
    }
  }

  /** Reads one line of the head, the chunk framing or the trailer. Returns where the next read starts. */
  #readLine(bytes: string, at: number): number {
    const end = bytes.indexOf("\n", at);
    const line = this.#line + bytes.slice(at, end < 0 ? bytes.length : end);
    if (line.length + this.#head.length > MAX_HEAD_BYTES) throw malformed("its headers are over 64 KiB");
    const isStatusLine = this.#state === "head" && this.#head === "";
    if (isStatusLine && !STATUS_LINE_START.startsWith(line.slice(0, STATUS_LINE_START.length))) {
      throw malformed(`it starts with ${JSON.stringify(excerpt(line, 40))}`);
    }
    this.#line = end < 0 ? line : "";
    if (end < 0) return bytes.length;

    const blank = line === "\r" || line === "";
    if (this.#state === "chunk-size") {
      this.#remaining = Number.parseInt(line, 16);
      if (!(this.#remaining >= 0)) throw malformed("a chunk has no size");
      this.#state = this.#remaining === 0 ? "trailer" : "chunk";
    } else if (this.#state === "chunk-end") {
      if (!blank) throw malformed("a chunk is longer than its size");
      this.#state = "chunk-size";
    } else if (!blank) {
      this.#head += `${line}\n`;
    } else if (this.#state === "head") {
      this.#endHead();
    } else {
      this.#state = "done";
    }
    return end + 1;
  }

  #endHead(): void {
    const head = this.#head.toLowerCase();
    this.#head = "";
    const status = Number(/^http\/1\.[01] (\d{3})/.exec(head)?.[1]);
    if (!status) throw malformed("it has no status");
    // The real head follows an interim one, such as 100 Continue.
    if (status < 200) return;

    const hasNoBody = status === 204 || status === 304;
    const length = hasNoBody ? "0" : /\ncontent-length:\s*(\d+)/.exec(head)?.[1];
    this.#remaining = length === undefined ? Infinity : Number(length);
    if (/\ntransfer-encoding:.*chunked/.test(head)) this.#state = "chunk-size";
    else if (length === undefined) this.#state = "until-close";
    else this.#state = this.#remaining === 0 ? "done" : "sized";
    this.reusable = head.startsWith("http/1.1") && !/\nconnection:.*close/.test(head) && !this.endsAtClose;
    this.#handler.onHead(status, head);
  }
}

function malformed(problem: string): ReplyFault {
  return new ReplyFault("malformed", `the reply is not valid HTTP/1.1: ${problem}`);
}
