// One request and its reply on an open connection. The bytes that are read pass through three layers:
// response-parser.ts for HTTP, event-stream.ts for server-sent events, and reply.ts for what the events say.
// In the middle of a stream, a read that event-patterns.ts recognises as one token event skips all three.
import { now } from "../clock.js";
import type { Connection, Connections, Reader } from "./connections.js";
import { EventPatterns } from "./event-patterns.js";
import { type Failure, fromBytes, ReplyFault, statusFailure } from "./failure.js";
import { maxEventsFor, overranAt, overrunFailure } from "./overrun.js";
import { Reply, type ReplyDetails, type ReplyFacts } from "./reply.js";
import type { EncodedRequest } from "./request.js";
import { type ResponseHandler, ResponseParser } from "./response-parser.js";
import type { Timeouts } from "./timeouts.js";

/** An error's status has already failed the request, so its message is not waited for any longer than this. */
const ERROR_BODY_MS = 2000;

const MAX_ERROR_BYTES = 64 * 1024;
/** Two numbers for each of 32 events. */
const PENDING_LENGTH = 64;

/** A thread talks to one server, so all of its requests share what is learned of that server's events. */
const patterns = new EventPatterns();

export interface ExchangeResult {
  sentAt: number;
  endedAt: number;
  reply: ReplyFacts;
  failure?: Failure;
}

/** One request on an open connection. Its clock starts as its bytes are handed to the socket. */
export class Exchange implements Reader, ResponseHandler {
  /** Whether the next read may be a whole token event that needs no parsing. */
  #isSteady = false;
  // With hundreds of streams, every object that a read touches is a cache miss. So a recognised event is only noted
  // in `#pending`, as its running count and its time, and is passed to the reply later with others.
  #pendingLength = 0;
  readonly #pending: number[] = new Array(PENDING_LENGTH).fill(Number.NaN);
  readonly #connection: Connection;
  readonly #connections: Connections;
  readonly #parser = new ResponseParser(this);
  readonly #reply: Reply;
  readonly #sentAt: number;
  readonly #maxTokens: number;
  #onDone?: (result: ExchangeResult) => void;
  #status = 0;
  #errorAt = Infinity;
  #errorBody = "";
  #readAt = 0;

  constructor(
    connections: Connections,
    connection: Connection,
    request: EncodedRequest,
    keepText: boolean,
    onDone: (result: ExchangeResult) => void,
  ) {
    this.#connections = connections;
    this.#connection = connection;
    this.#reply = new Reply(keepText, patterns, request.eventsAreTokens);
    this.#maxTokens = request.maxTokens;
    this.#onDone = onDone;
    connection.reader = this;
    connection.used = true;
    this.#sentAt = now();
    connection.socket.write(request.bytes);
  }

  /** How much of the reply has come, from 0 to 1, if each event has one token. */
  get progress(): number {
    const events = this.#reply.facts.times.length + this.#pendingLength / 2;
    return Math.min(1, events / this.#maxTokens);
  }

  onHead(status: number, headers: string): void {
    this.#status = status;
    if (status !== 200) this.#errorAt = this.#readAt;
    const keepAliveS = /\nkeep-alive:.*timeout=(\d+)/.exec(headers)?.[1];
    // Half of what the server allows leaves room for the round trip.
    if (keepAliveS) this.#connection.idleLimitMs = (1000 * Number(keepAliveS)) / 2;
    const isRedirect = status >= 300 && status < 400;
    const location = isRedirect ? /\nlocation:\s*([^?\s]*)/.exec(headers)?.[1] : undefined;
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
    const count = this.#isSteady ? patterns.recognizeChunk(bytes) : undefined;
    if (count === undefined) {
      this.#parse(bytes, readAt);
      return;
    }
    this.#pending[this.#pendingLength++] = count;
    this.#pending[this.#pendingLength++] = readAt;
    if (this.#pendingLength < PENDING_LENGTH) return;
    this.#flushPending();
    this.#checkLength(readAt);
  }

  #checkLength(at: number): void {
    const maxEvents = maxEventsFor(this.#maxTokens);
    if (this.#reply.facts.times.length <= maxEvents) return;
    this.#abandon(overrunFailure(this.#maxTokens, `after ${maxEvents} events`), at);
  }

  #flushPending(): void {
    for (let i = 0; i < this.#pendingLength; i += 2) {
      this.#reply.addRecognized(this.#pending[i], this.#pending[i + 1]);
    }
    this.#pendingLength = 0;
  }

  #parse(bytes: string, readAt: number): void {
    this.#flushPending();
    this.#readAt = readAt;
    try {
      this.#parser.push(bytes);
    } catch (error) {
      this.#abandon(failureOf(error), readAt);
      return;
    }
    this.#isSteady = this.#parser.betweenChunks && this.#reply.steady;
    // The connection is released before the result is reported, so that the next request can take it.
    if (this.#parser.done) this.#connections.release(this.#connection, this.#parser.reusable);
    if (this.#parser.done || this.#reply.ended) this.#conclude(readAt);
    else this.#checkLength(readAt);
  }

  onClose(error?: Error): void {
    this.#flushPending();
    if (this.#parser.endsAtClose && !error) {
      this.#conclude(now());
      return;
    }
    const what = error ? "was reset" : "closed";
    const when = this.#status === 0 ? "before any reply" : "in mid-reply";
    this.#abandon({ cause: "cut", message: `the connection ${what} ${when}` }, now());
  }

  details(): ReplyDetails {
    return this.#reply.details();
  }

  /** Fails the request if it has been silent for too long, or has run past its length limit for too long. */
  checkTimeouts(at: number, { stallMs, overrunMs }: Timeouts): void {
    if (at - this.#errorAt >= ERROR_BODY_MS) {
      this.#abandon(statusFailure(this.#status, fromBytes(this.#errorBody)), at);
      return;
    }
    if (at - this.#sentAt < Math.min(stallMs, overrunMs)) return;
    this.#flushPending();
    const { facts, activeAt } = this.#reply;
    if (at - Math.max(this.#sentAt, activeAt) >= stallMs) {
      const what = facts.times.length > 0 ? "no further token" : "no token";
      this.#abandon({ cause: "stall", message: `${what} within ${stallMs / 1000} s` }, at);
      return;
    }
    const passedLimitAt = overranAt(facts, this.#maxTokens);
    if (passedLimitAt !== undefined && at - passedLimitAt >= overrunMs) {
      this.#abandon(overrunFailure(this.#maxTokens, `${overrunMs / 1000} s later`), at);
    }
  }

  /** Ends a request whose reply is over. */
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

  /** Fails a request whose reply may not be over, so its connection cannot be used again. */
  #abandon(failure: Failure, at: number): void {
    this.#connections.release(this.#connection, false);
    this.#report(failure, at);
  }

  #report(failure: Failure | undefined, endedAt: number): void {
    const onDone = this.#onDone;
    this.#onDone = undefined;
    const hasErrorStatus = this.#status !== 0 && this.#status !== 200;
    onDone?.({
      sentAt: this.#sentAt,
      endedAt,
      reply: this.#reply.facts,
      failure: hasErrorStatus ? statusFailure(this.#status, fromBytes(this.#errorBody)) : failure,
    });
  }
}

function failureOf(error: unknown): Failure {
  if (error instanceof ReplyFault) return error.failure;
  throw error;
}
