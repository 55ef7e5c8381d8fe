import type { LeftOutRows } from "@llmkit/core";
import type { SessionTurn, Trace } from "@llmkit/traces";

export interface Message {
  role: string;
  /** A string, or OpenAI's list of parts, which is passed on untouched. */
  content: unknown;
}

export interface ChatPrompt {
  messages: Message[];
  /** The request's fields that offer tools to the model, such as `tools`. Only a chat route takes them. */
  toolFields?: Record<string, unknown>;
}

/** Text becomes one user message on a chat route. Messages are joined into text on the other routes. */
export type Prompt = { text: string } | { ids: number[] } | ChatPrompt;

export interface Turn {
  /** In a later turn, only what is new: the sender puts the conversation so far before it. */
  prompt: Prompt;
  maxTokens: number;
  /** What the server should count for this prompt, template included, where the workload aims at a length. */
  inputTokens?: number;
}

/** One request, or a conversation whose turns go out one after another. Plain data, since it crosses threads. */
export interface LoadJob {
  turns: Turn[];
  /** When to send, from the start of the run, for a workload that brings its own times. Never decreases. */
  atMs?: number;
  /** Set for an agent's session. `turns` then holds only the first, and `Workload.sessionTurn` makes the others. */
  session?: SessionPlan;
}

export interface SessionPlan {
  /** The job's place among the workload's. */
  number: number;
  /** One for each turn. */
  waits: Pick<SessionTurn, "after" | "thinkMs">[];
}

export interface Tokenizer {
  /** Without special tokens. */
  encode(text: string): Promise<number[]>;
}

/** What a workload needs to know about the server. */
export interface WorkloadContext {
  /** Fixes lengths and order. */
  seed: number;
  tokenizer?: Tokenizer;
  /** The tokens that the server adds around a text prompt: a start token, or a chat template. */
  overheadTokens: number;
  /** Where a workload records the rows of its file that it does not send. */
  leftOut?: LeftOutRows;
  /** The trace, if it is already open. */
  trace?: Trace;
  signal?: AbortSignal;
}

export interface Workload {
  /** Describes the workload in a result's `params`: `dataset` and the options that apply to it, defaults filled in. */
  params: Record<string, unknown>;
  /** How many jobs to send when the user names no count or duration. Undefined means all of them. */
  defaultCount?: number;
  /** Whether its jobs have `atMs`. Such a workload ends with its trace; any other never ends. */
  timed: boolean;
  /** Whether its prompts are meant to share prefixes, so that cache hits are no surprise. */
  sharesPrefixes: boolean;
  /**
   * Makes the jobs lazily, in bounded memory. Two nonces share no prompt prefix, and the empty nonce leaves a user's
   * text as it is. A job for which `isWanted` is false may come without its turns, to save making them.
   */
  jobs(nonce: string, isWanted?: (job: number) => boolean): AsyncIterable<LoadJob>;
  /** Makes a turn of a job that has a `session`, with its whole prompt. */
  sessionTurn?(nonce: string, session: number, turn: number): Turn;
}
