// An agent's trace lists one conversation after another, so its requests are not in the order of their times.
// One pass over the file therefore keeps an outline of each request, and the outlines are merged by time.
// A prompt's thousands of blocks take a few numbers there, since blocks are numbered as they first appear.
import FlatQueue from "flatqueue";
import type { TraceRequest } from "../types.js";

export const FAILED = "its request failed";

export interface TurnOutline {
  atMs: number;
  replyEndMs: number;
  thinkMs: number;
  inputLength: number;
  outputLength: number;
  /** The prompt's blocks as runs of consecutive numbers: the first of a run, its length, and so on. */
  blockRuns: number[];
}

export interface ConversationOutline {
  /** In the order of their times. */
  turns: TurnOutline[];
  /** The conversation that started this sub-agent's. */
  parent?: Omit<ConversationOutline, "idOf">;
  /** The trace-wide id of a block's number. */
  idOf(block: number): number;
}

/** A main agent's conversation and its sub-agents', without any that has no turn. */
export type SessionOutline = ConversationOutline[];

/** The runs of a prompt's first `count` blocks. */
export function leadingRuns(runs: readonly number[], count: number): number[] {
  const leading: number[] = [];
  let left = count;
  for (let at = 0; at < runs.length && left > 0; at += 2) {
    const length = Math.min(left, runs[at + 1]);
    leading.push(runs[at], length);
    left -= length;
  }
  return leading;
}

export function appendRun(runs: number[], first: number, length: number): void {
  if (length === 0) return;
  const last = runs.length - 2;
  if (last >= 0 && runs[last] + runs[last + 1] === first) runs[last + 1] += length;
  else runs.push(first, length);
}

export function hashIdsOf({ blockRuns }: TurnOutline, { idOf }: ConversationOutline): number[] {
  const ids: number[] = [];
  for (let at = 0; at < blockRuns.length; at += 2) {
    const end = blockRuns[at] + blockRuns[at + 1];
    for (let block = blockRuns[at]; block < end; block++) ids.push(idOf(block));
  }
  return ids;
}

/** Each conversation needs at least one turn. */
export async function* mergeByTime(
  conversations: ConversationOutline[],
  signal?: AbortSignal,
): AsyncGenerator<TraceRequest> {
  const due = new FlatQueue<number>();
  for (const [index, { turns }] of conversations.entries()) due.push(index, turns[0].atMs);
  const startMs = due.peekValue() ?? 0;
  const nextTurns = new Uint32Array(conversations.length);
  for (let conversation = due.pop(); conversation !== undefined; conversation = due.pop()) {
    signal?.throwIfAborted();
    const outline = conversations[conversation];
    const turn = outline.turns[nextTurns[conversation]++];
    const next = outline.turns[nextTurns[conversation]];
    if (next) due.push(conversation, next.atMs);
    yield {
      sinceStartMs: turn.atMs - startMs,
      inputLength: turn.inputLength,
      outputLength: turn.outputLength,
      hashIds: hashIdsOf(turn, outline),
      conversation,
      thinkMs: turn.thinkMs,
    };
  }
}
