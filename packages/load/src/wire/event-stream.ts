import { excerpt, fromBytes, ReplyFault, serverMessage } from "./failure.js";

export const MAX_EVENT_BYTES = 16 * 2 ** 20;
// Each further line of an event is another attempt to parse all of it.
const MAX_EVENT_LINES = 256;
const BYTE_ORDER_MARK = "\xef\xbb\xbf";
const SPACE = 32;

/** Returns false if `data` is not whole yet. */
export type OnEvent = (data: string) => boolean;

/**
 * Server-sent events, fed in pieces of any size as strings of one character a byte. An event is handed on as
 * soon as its data is whole: some servers never send the blank line, and waiting for it would time it late.
 */
export class EventStream {
  readonly #onEvent: OnEvent;
  #line = "";
  #afterReturn = false;
  #data = "";
  #dataLines = 0;
  #isError = false;

  constructor(onEvent: OnEvent) {
    this.#onEvent = onEvent;
  }

  get betweenEvents(): boolean {
    return this.#line === "" && this.#dataLines === 0 && !this.#afterReturn && !this.#isError;
  }

  push(piece: string): void {
    const bytes = this.#afterReturn || piece.includes("\r") ? this.#withNewlines(piece) : piece;
    let at = 0;
    for (let end = bytes.indexOf("\n"); end >= 0; end = bytes.indexOf("\n", at)) {
      const line = this.#line + bytes.slice(at, end);
      this.#line = "";
      this.#onLine(line);
      at = end + 1;
    }
    if (at < bytes.length) this.#line += bytes.slice(at);
    this.#checkSize(this.#line.length);
  }

  /** The last line may lack its line end. */
  end(): void {
    this.push("\n");
    if (this.#dataLines > 0) throw new ReplyFault("cut", "the stream ended inside an event");
  }

  /** Turns CR and CRLF into LF, also where a CRLF is split between two pieces. */
  #withNewlines(piece: string): string {
    if (piece === "") return piece;
    const rest = this.#afterReturn && piece.startsWith("\n") ? piece.slice(1) : piece;
    this.#afterReturn = piece.endsWith("\r");
    return rest.replace(/\r\n?/g, "\n");
  }

  #onLine(line: string): void {
    if (line === "") {
      this.#isError = false;
      if (this.#dataLines > 0) throw this.#notJson();
    } else if (line.startsWith("data:")) {
      const hasSpace = line.charCodeAt("data:".length) === SPACE;
      this.#onData(line.slice(hasSpace ? "data: ".length : "data:".length));
    } else if (line.startsWith("event:")) {
      this.#isError = line.slice("event:".length).trim() === "error";
    } else if (line.startsWith("error:")) {
      // llama-server has used a field of its own for errors.
      throw errorEvent(line.slice("error:".length));
    } else if (/^\{\s*"error"/.test(line)) {
      throw errorEvent(line);
    } else if (line.startsWith(BYTE_ORDER_MARK)) {
      this.#onLine(line.replace(/^(\xef\xbb\xbf)+/, ""));
    }
  }

  #onData(value: string): void {
    this.#checkSize(value.length);
    if (this.#isError) throw errorEvent(value);
    if (value === "" && this.#dataLines === 0) return;
    this.#data = this.#dataLines === 0 ? value : `${this.#data}\n${value}`;
    this.#dataLines++;
    if (this.#onEvent(this.#data)) {
      this.#data = "";
      this.#dataLines = 0;
    } else if (this.#dataLines >= MAX_EVENT_LINES) {
      throw this.#notJson();
    }
  }

  #checkSize(more: number): void {
    if (this.#data.length + more > MAX_EVENT_BYTES) {
      throw new ReplyFault("malformed", "an event is over 16 MiB");
    }
  }

  #notJson(): ReplyFault {
    return new ReplyFault("malformed", `an event is not JSON: ${fromBytes(excerpt(this.#data))}`);
  }
}

function errorEvent(bytes: string): ReplyFault {
  return new ReplyFault("error-event", serverMessage(fromBytes(bytes)) || "an error event with no message");
}
