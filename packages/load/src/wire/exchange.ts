import { now } from "../clock.js";
import type { Connection, Connections, Reader } from "./connections.js";
import { type Failure, fromBytes, ReplyFault, statusFailure } from "./failure.js";
import { DEFAULT_OVERRUN_MS, maxEventsFor, overranAt, overrunFailure } from "./overrun.js";
import { Reply, type ReplyFacts } from "./reply.js";
import type { EncodedRequest } from "./request.js";
import { type ResponseHandler, ResponseParser } from "./response-parser.js";
import { Shapes } from "./shapes.js";

const DEFAULT_STALL_MS = 600_000;
/** An error's status has already failed the request, so its message is not waited for any longer than this. */
const ERROR_BODY_MS = 2000;

const MAX_ERROR_BYTES = 64 * 1024;
const MOST_NOTED = 64;

// A thread talks to one server.
const shapes = new Shapes();

export interface Timeouts {
  /** How long a request may go without a token. */
  stallMs: number;
  /** How long a reply may go on once it has passed its length limit. */
  overrunMs: number;
}

/** The user's timeout, if there is one, stands for both. */
export function timeoutsOf(timeoutMs?: number): Timeouts {
  return { stallMs: timeoutMs ?? DEFAULT_STALL_MS, overrunMs: timeoutMs ?? DEFAULT_OVERRUN_MS };
}

export interface Exchanged {
  sentAt: number;
  endedAt: number;
  reply: ReplyFacts;
  failure?: Failure;
}

/** One request on an open connection. Its clock starts as its bytes are handed to the socket. */
export class Exchange implements Reader, ResponseHandler {
  // With hundreds of streams, every object that a read touches is a cache miss. So a steady event is only noted
  // here, as its count and time, and reaches the reply with others later.
  #steady = false;
  #notedLength = 0;
  readonly #noted: number[] = new Array(MOST_NOTED).fill(Number.NaN);
  readonly #connection: Connection;
  readonly #connections: Connections;
  readonly #parser = new ResponseParser(this);
  readonly #reply: Reply;
  readonly #sentAt: number;
  readonly #maxTokens: number;
  #onDone?: (result: Exchanged) => void;
  #status = 0;
  #errorAt = Infinity;
  #errorBody = "";
  #readAt = 0;

  constructor(
    connections: Connections,
    connection: Connection,
    request: EncodedRequest,
    keepText: boolean,
    onDone: (result: Exchanged) => void,
  ) {
    this.#connections = connections;
    this.#connection = connection;
    this.#reply = new Reply(keepText, shapes);
    this.#maxTokens = request.maxTokens;
    this.#onDone = onDone;
    connection.reader = this;
    connection.used = true;
    this.#sentAt = now();
    connection.socket.write(request.bytes);
  }

  onHead(status: number, headers: string): void {
    this.#status = status;
    if (status !== 200) this.#errorAt = this.#readAt;
    const keptS = /\nkeep-alive:.*timeout=(\d+)/.exec(headers)?.[1];
    // Half of what the server allows leaves room for the round trip.
    if (keptS) this.#connection.idleLimitMs = 500 * Number(keptS);
    const location = status >= 300 && status < 400 ? /\nlocation:\s*([^?\s]*)/.exec(headers)?.[1] : undefined;
    if (location) this.#errorBody = `moved to ${location} `;
    if (/\ncontent-encoding:\s*(gzip|br|deflate|zstd)/.test(headers)) {
      throw new ReplyFault(
        "malformed",
        "the reply is compressed, which was not asked for and hides token times",
      );
    }
  }

  onBody(bytes: string): void {
    if (this.#status === 200) this.#reply.push(bytes, this.#readAt);
    else if (this.#errorBody.length < MAX_ERROR_BYTES) this.#errorBody += bytes;
  }

  onBytes(bytes: string, readAt: number): void {
    const count = this.#steady ? shapes.recognizeChunk(bytes) : undefined;
    if (count === undefined) {
      this.#parse(bytes, readAt);
      return;
    }
    this.#noted[this.#notedLength++] = count;
    this.#noted[this.#notedLength++] = readAt;
    if (this.#notedLength < MOST_NOTED) return;
    this.#catchUp();
    this.#checkLength(readAt);
  }

  #checkLength(at: number): void {
    const maxEvents = maxEventsFor(this.#maxTokens);
    if (this.#reply.facts.times.length <= maxEvents) return;
    this.#abandon(overrunFailure(this.#maxTokens, `after ${maxEvents} events`), at);
  }

  #catchUp(): void {
    for (let i = 0; i < this.#notedLength; i += 2)
      this.#reply.addRecognized(this.#noted[i], this.#noted[i + 1]);
    this.#notedLength = 0;
  }

  #parse(bytes: string, readAt: number): void {
    this.#catchUp();
    this.#readAt = readAt;
    try {
      this.#parser.push(bytes);
    } catch (error) {
      this.#abandon(failureOf(error), readAt);
      return;
    }
    this.#steady = this.#parser.betweenChunks && this.#reply.steady;
    // Released first, so that the next request can take this connection.
    if (this.#parser.done) this.#connections.release(this.#connection, this.#parser.reusable);
    if (this.#parser.done || this.#reply.ended) this.#conclude(readAt);
    else this.#checkLength(readAt);
  }

  onClose(error?: Error): void {
    this.#catchUp();
    if (this.#parser.endsAtClose && !error) this.#conclude(now());
    else {
      const when = this.#status === 0 ? "before any reply" : "in mid-reply";
      this.#abandon(
        { cause: "cut", message: `the connection ${error ? "was reset" : "closed"} ${when}` },
        now(),
      );
    }
  }

  details(): ReturnType<Reply["details"]> {
    return this.#reply.details();
  }

  /** Fails the request if it has been silent for too long, or has run past its length limit for too long. */
  checkTimeouts(at: number, { stallMs, overrunMs }: Timeouts): void {
    if (at - this.#errorAt >= ERROR_BODY_MS) {
      this.#abandon(statusFailure(this.#status, fromBytes(this.#errorBody)), at);
      return;
    }
    if (at - this.#sentAt < Math.min(stallMs, overrunMs)) return;
    this.#catchUp();
    const { facts, activeAt } = this.#reply;
    if (at - Math.max(this.#sentAt, activeAt) >= stallMs) {
      const what = facts.times.length > 0 ? "no further token" : "no token";
      this.#abandon({ cause: "stall", message: `${what} within ${stallMs / 1000} s` }, at);
    } else if (at - (overranAt(facts, this.#maxTokens) ?? at) >= overrunMs) {
      this.#abandon(overrunFailure(this.#maxTokens, `${overrunMs / 1000} s later`), at);
    }
  }

  #conclude(at: number): void {
    if (!this.#onDone) return;
    let failure: Failure | undefined;
    try {
      if (this.#status === 200) this.#reply.finish();
    } catch (error) {
      failure = failureOf(error);
    }
    // The last chunk may follow [DONE] in a later read. A server that never sends it must not leak the socket.
    if (this.#connection.reader === this) this.#connections.closeIfStill(this.#connection, this);
    this.#report(failure, at);
  }

  #abandon(failure: Failure, at: number): void {
    this.#connections.release(this.#connection, false);
    this.#report(failure, at);
  }

  #report(failure: Failure | undefined, endedAt: number): void {
    const onDone = this.#onDone;
    this.#onDone = undefined;
    const refused = this.#status !== 0 && this.#status !== 200;
    const cause = refused ? statusFailure(this.#status, fromBytes(this.#errorBody)) : failure;
    onDone?.({ sentAt: this.#sentAt, endedAt, reply: this.#reply.facts, failure: cause });
  }
}

function failureOf(error: unknown): Failure {
  if (error instanceof ReplyFault) return error.failure;
  throw error;
}
