import type { LeftOutWarning, OptionsOf } from "@llmkit/core";
import type { TimeUnit, TraceFormat, traceOptions } from "./option-table.js";

export interface TraceOptions extends OptionsOf<typeof traceOptions> {
  signal?: AbortSignal;
  /** The format to take where the fields show none. */
  fallbackFormat?: "mooncake";
  /** What the caller will multiply the times by. A factor that converts a unit, such as 1000, says what the unit is. */
  slowdownFactor?: number;
  /** Spreads sessions that have no start times over the length of the longest, in place of starting them together. */
  spreadsSessions?: boolean;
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

/** One request of an agent's session. */
export interface SessionTurn {
  inputLength: number;
  outputLength: number;
  /** The earlier turns whose replies it waits for: its agent's last, and those of sub-agents that it has started. */
  after: number[];
  /** The time from the last of those replies, or else from the session's start. */
  thinkMs: number;
}

/** An agent's conversation together with those of its sub-agents. */
export interface AgentSession {
  /** In the order of their recorded times. */
  turns: SessionTurn[];
  /** As those of a `TraceRequest`. */
  hashIds(turn: number): number[];
}

export interface AgentSessions {
  count: number;
  /** Whether the trace says when each session began. */
  hasStartTimes: boolean;
  at(index: number): AgentSession;
}

/** It fits among a result document's warnings. */
export type TraceWarning = LeftOutWarning | { code: string; severity: "note"; message: string };

export interface Trace {
  format: TraceFormat;
  /** The tokens of a block. Undefined if the trace says nothing about shared prefixes. */
  blockTokens: number | undefined;
  /** Undefined for dates. */
  timeUnit: TimeUnit | undefined;
  /** What the file's times were multiplied by to give milliseconds. It is 1 for dates. */
  msPerTimeUnit: number;
  /** Only an agent's trace has these. */
  sessions?: AgentSessions;
  /** The requests in the order of their times. Each call starts at the first one. */
  requests(): AsyncGenerator<TraceRequest>;
  /** The rows that were left out as far as any pass has read, and what the trace leaves unsaid. */
  warnings(): TraceWarning[];
}
