// Reads a reply's events, and notes when each one that carried tokens arrived. An event's own fields say which of the
// routes' formats it is in, since they do not collide. docs/serving-metrics.md says what counts as a token event.
import { readDelta } from "./delta.js";
import type { EventPatterns } from "./event-patterns.js";
import { EventStream, MAX_EVENT_BYTES } from "./event-stream.js";
import { EXCERPT_LENGTH, excerpt, fromBytes, ReplyFault, serverMessage } from "./failure.js";

/** What a reply said, and when. */
export interface ReplyFacts {
  /** False if the reply came as one JSON body, which has no token times. */
  streamed: boolean;
  /** When each event that carried tokens was read. */
  times: number[];
  /** The server's running token count at each of those; empty unless it gave one every time. */
  counts: number[];
  promptTokens?: number;
  outputTokens?: number;
  cachedTokens?: number;
  /** Of the output: reasoning that the server counted but did not send. */
  unstreamedTokens: number;
  finishReason?: string;
  text?: string;
}

/** What a reply whose text was kept held. */
export interface ReplyDetails {
  /** The text of each token event, if the reply was streamed. */
  eventTexts?: string[];
  /** The JSON of a reply that was not streamed. */
  body?: unknown;
}

// biome-ignore lint/suspicious/noExplicitAny: JSON from a server; each field is checked where it is read
type Json = any;

/** Part of a character or an end token has no text. A reply with more tokens than this and no text is a fault. */
const MAX_TEXTLESS_TOKENS = 3;

/** Where the routes keep their running count, in the order that they are preferred. */
const COUNT_KEYS = ["completion_tokens", "tokens_predicted", "predicted_n"];

export class Reply {
  readonly facts: ReplyFacts;
  /** Whether the event that closes the stream has come, such as `[DONE]`. */
  ended = false;
  readonly #events = new EventStream((data) => this.#onData(data));
  readonly #patterns?: EventPatterns;
  readonly #eventsAreTokens: boolean;
  #form?: "events" | "json";
  /** The whole of a JSON reply, or the start of a stream for an error message. */
  #body = "";
  #readAt = 0;
  /** The server's running count at the last token event. */
  #counted = 0;
  /** Whether the event that was parsed last held output. */
  #hadOutput = false;
  #sawEvent = false;
  #sawReasoning = false;
  #finishedAt = 0;
  /** The length of the text in SGLang's last event. */
  #cumulativeLength = 0;
  /** Where the text stood at each of `facts.times`, if it is kept. */
  readonly #textEnds?: number[];

  /** With `patterns`, which the replies of one server share, most events need no parsing. */
  constructor(keepText: boolean, patterns?: EventPatterns, eventsAreTokens = false) {
    this.#eventsAreTokens = eventsAreTokens;
    this.#patterns = keepText ? undefined : patterns;
    this.#textEnds = keepText ? [] : undefined;
    this.facts = {
      streamed: true,
      times: [],
      counts: [],
      promptTokens: undefined,
      outputTokens: undefined,
      cachedTokens: undefined,
      unstreamedTokens: 0,
      finishReason: undefined,
      text: keepText ? "" : undefined,
    };
  }

  /** When the last token was read. Comments and pings do not count. */
  get activeAt(): number {
    return this.facts.times.at(-1) ?? 0;
  }

  /** Whether the next event, if it matches a pattern, may be given to `addRecognized` instead of `push`. */
  get steady(): boolean {
    return (
      this.#patterns !== undefined && this.facts.times.length > 0 && !this.ended && this.#events.betweenEvents
    );
  }

  addRecognized(count: number, readAt: number): void {
    this.#readAt = readAt;
    this.#onChunk("", true, count, undefined);
  }

  push(bytes: string, readAt: number): void {
    this.#readAt = readAt;
    // Servers mislabel their content type, so the first character decides.
    if (this.#form === undefined) {
      if (bytes.trim() === "") return;
      this.#form = bytes.trimStart().startsWith("{") ? "json" : "events";
    }
    if (this.#form === "events") {
      if (!this.#sawEvent && this.#body.length <= EXCERPT_LENGTH) this.#body += bytes;
      this.#events.push(bytes);
      return;
    }
    this.#body += bytes;
    if (this.#body.length > MAX_EVENT_BYTES) throw new ReplyFault("malformed", "the reply is over 16 MiB");
  }

  /** Call when the reply is over. Throws unless it was a whole one with tokens in it. */
  finish(): void {
    const { facts } = this;
    if (this.#form === "json") {
      facts.streamed = false;
      if (!this.#onData(this.#body)) {
        throw new ReplyFault("malformed", `the reply is not JSON: ${fromBytes(excerpt(this.#body))}`);
      }
    } else if (!this.ended) {
      this.#events.end();
    }

    const { outputTokens = 0, unstreamedTokens, finishReason } = facts;
    const mayHaveNoText = outputTokens > 0 && outputTokens - unstreamedTokens <= MAX_TEXTLESS_TOKENS;
    if (facts.times.length === 0 && finishReason && mayHaveNoText) this.#markEvent(this.#finishedAt);
    if (facts.times.length === 0) {
      const instead = this.#form === "json" || !this.#sawEvent ? serverMessage(fromBytes(this.#body)) : "";
      throw new ReplyFault("no-tokens", `HTTP 200 with no token${instead && `: ${instead}`}`);
    }
    if (facts.streamed && !this.ended && facts.finishReason === undefined) {
      throw new ReplyFault("cut", "the stream ended with neither a finish reason nor [DONE]");
    }
    if (facts.counts.length !== facts.times.length) facts.counts = [];
  }

  /** Call it only for a finished reply whose text was kept. */
  details(): ReplyDetails {
    if (!this.facts.streamed) return { body: JSON.parse(fromBytes(this.#body)) };
    const text = this.facts.text ?? "";
    const ends = this.#textEnds ?? [];
    const eventTexts = ends.map((end, i) => {
      const start = i === 0 ? 0 : ends[i - 1];
      const isLast = i === ends.length - 1;
      return isLast ? text.slice(start) : text.slice(start, end);
    });
    return { eventTexts };
  }

  /** Returns false if `data` is not yet whole JSON. */
  #onData(data: string): boolean {
    if (this.ended) return true;
    this.#sawEvent = true;
    // The first token's event is always parsed, for the prompt's counts.
    const patterns = this.facts.times.length > 0 ? this.#patterns : undefined;
    const count = patterns?.recognize(data);
    if (count !== undefined) {
      this.addRecognized(count, this.#readAt);
      return true;
    }
    if (data.startsWith("[DONE]")) {
      this.ended = true;
      return true;
    }
    let event: Json;
    try {
      event = JSON.parse(this.facts.text === undefined ? data : fromBytes(data));
    } catch {
      return false;
    }
    if (typeof event !== "object" || event === null) return true;
    if (event.error || event.object === "error") {
      throw new ReplyFault("error-event", serverMessage(fromBytes(data)));
    }
    this.#hadOutput = false;
    if (event.meta_info) this.#onGenerateRoute(event);
    else if (typeof event.content === "string") this.#onLlamaRoute(event);
    else this.#onOpenAiRoute(event);
    if (patterns && this.#hadOutput && this.facts.finishReason === undefined) {
      const countKey = COUNT_KEYS.find((key) => data.includes(`"${key}"`));
      // Without a count, only the text's length tells whether SGLang's event is new.
      if (countKey || !event.meta_info) patterns.learn(data, countKey);
    }
    return true;
  }

  #onOpenAiRoute({ choices, usage, timings }: Json): void {
    if (usage) this.#setPrompt(usage.prompt_tokens, usage.prompt_tokens_details?.cached_tokens);
    if (timings) {
      this.#setPrompt(this.facts.promptTokens ?? timings.cache_n + timings.prompt_n, timings.cache_n);
    }
    const reasoned = usage?.completion_tokens_details?.reasoning_tokens;
    if (isCount(reasoned) && !this.#sawReasoning) this.facts.unstreamedTokens = reasoned;
    const count = usage?.completion_tokens ?? timings?.predicted_n;
    const choice = choices?.[0];
    if (!choice) {
      if (isCount(count)) this.facts.outputTokens = count;
      return;
    }
    const delta = choice.delta ?? choice.message;
    const { text, hasReasoning, hasOutput } = readDelta(delta ?? { content: choice.text });
    if (hasReasoning) {
      this.#sawReasoning = true;
      this.facts.unstreamedTokens = 0;
    }
    // A role-only chunk announces the reply; no count on it makes it a token.
    if (delta?.role && !hasOutput && !choice.finish_reason) return;
    this.#onChunk(text, hasOutput, count, choice.finish_reason);
  }

  #onGenerateRoute({ text, meta_info: meta }: Json): void {
    this.#setPrompt(meta.prompt_tokens, meta.cached_tokens);
    const finish = meta.finish_reason?.type ?? meta.finish_reason;
    if (finish === "abort") {
      throw new ReplyFault("error-event", textOf(meta.finish_reason.message) || "aborted");
    }
    // The text is cumulative, unless the server streams increments. The count tells of new tokens either way.
    const whole = textOf(text);
    const grew = isCount(meta.completion_tokens)
      ? meta.completion_tokens > this.#counted
      : whole.length > this.#cumulativeLength;
    this.#cumulativeLength = whole.length;
    const kept = this.facts.text;
    const added = kept !== undefined && whole.startsWith(kept) ? whole.slice(kept.length) : whole;
    this.#onChunk(added, grew && whole !== "", meta.completion_tokens, finish);
  }

  #onLlamaRoute({ content, stop, stop_type, tokens_predicted, tokens_evaluated, timings }: Json): void {
    this.#setPrompt(tokens_evaluated ?? timings?.cache_n + timings?.prompt_n, timings?.cache_n);
    const stopReason = stop_type === "limit" ? "length" : "stop";
    const finish = stop ? stopReason : undefined;
    this.#onChunk(content, content !== "", tokens_predicted ?? timings?.predicted_n, finish);
    if (stop) this.ended = true;
  }

  /** Takes what any route's event holds. `count` is the server's count of the output tokens so far. */
  #onChunk(text: string, hasOutput: boolean, count: unknown, finishReason: unknown): void {
    const { facts } = this;
    if (finishReason === "abort" || finishReason === "error") {
      throw new ReplyFault(
        "error-event",
        `the server ended the request with finish reason "${finishReason}"`,
      );
    }
    if (typeof finishReason === "string" && finishReason !== "") {
      facts.finishReason = finishReason;
      this.#finishedAt = this.#readAt;
    }
    if (facts.text !== undefined) {
      facts.text += text;
      if (facts.text.length > MAX_EVENT_BYTES) {
        throw new ReplyFault("malformed", "the reply's text is over 16 MiB");
      }
    }
    this.#hadOutput = hasOutput;
    if (!isCount(count)) {
      if (hasOutput || this.#eventsAreTokens) this.#markEvent(this.#readAt);
      return;
    }
    facts.outputTokens = count;
    // A token can have no text, but a total on the last event alone says nothing of when its tokens came.
    const isRunning =
      facts.counts.length === facts.times.length && (facts.counts.length > 0 || !facts.finishReason);
    if (!hasOutput && !(isRunning && count > this.#counted)) return;
    // One token can be sent as two events, as when reasoning turns into content.
    if (isRunning && count === this.#counted && count > 0) return;
    this.#markEvent(this.#readAt);
    if (count > this.#counted) facts.counts.push(count);
    this.#counted = count;
  }

  #markEvent(at: number): void {
    this.facts.times.push(at);
    this.#textEnds?.push(this.facts.text?.length ?? 0);
  }

  #setPrompt(tokens: unknown, cached: unknown): void {
    if (isCount(tokens)) this.facts.promptTokens = tokens;
    if (isCount(cached)) this.facts.cachedTokens = cached;
  }
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

function isCount(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) < 2 ** 31;
}
