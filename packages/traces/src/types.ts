import type { LeftOutWarning, OptionsOf } from "@llmkit/core";
import type { TraceFormat, traceOptions } from "./option-table.js";

export interface TraceOptions extends OptionsOf<typeof traceOptions> {
  signal?: AbortSignal;
}

export interface TraceRequest {
  /** The time since the trace's first request. */
  sinceStartMs: number;
  inputLength: number;
  outputLength: number;
  /**
   * The prompt's leading blocks. An id stands for its block together with all before it, anywhere in the trace.
   * The ids are whole numbers below 2^53, and are not the file's own. The last block may be partly filled, and
   * the tokens after it are shared with no other prompt.
   */
  hashIds: number[];
  /** In an agent's trace, the number of the conversation, from 0. A sub-agent has a conversation of its own. */
  conversation?: number;
  /** In an agent's trace, the time from the end of the conversation's previous reply to this request. */
  thinkMs?: number;
}

/** It fits among a result document's warnings. */
export type TraceWarning = LeftOutWarning | { code: string; severity: "note"; message: string };

export interface Trace {
  format: TraceFormat;
  /** The tokens of a block. Undefined if the trace says nothing about shared prefixes. */
  blockTokens: number | undefined;
  /** The requests in the order of their times. Each call starts at the first one. */
  requests(): AsyncGenerator<TraceRequest>;
  /** The rows that were left out as far as any pass has read, and what the trace leaves unsaid. */
  warnings(): TraceWarning[];
}
