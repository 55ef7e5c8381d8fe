// Works out what each of a session's requests waited for, so that a replay can follow the server's own pace.
import type { AgentSession, SessionTurn } from "../types.js";
import { type ConversationOutline, hashIdsOf, type TurnOutline } from "./conversations.js";

/** kv-cache-tester rounds its times to seconds, so a reply may seem to end just after the request that followed it. */
const ROUNDING_MS = 1000;

interface PlacedTurn {
  outline: TurnOutline;
  conversation: ConversationOutline;
}

/** `conversations` are the main agent's and its sub-agents'. */
export function sessionOf(conversations: ConversationOutline[]): AgentSession {
  const placed = conversations
    .flatMap((conversation) => conversation.turns.map((outline) => ({ outline, conversation })))
    .sort((a, b) => a.outline.atMs - b.outline.atMs);
  return {
    turns: turnsOf(placed),
    hashIds: (turn) => hashIdsOf(placed[turn].outline, placed[turn].conversation),
  };
}

function turnsOf(placed: PlacedTurn[]): SessionTurn[] {
  const latestTurns = new Map<ConversationOutline["parent"], number>();
  /** The last turns of the sub-agents whose parents have not yet gone on after them. */
  const unanswered = new Set<number>();
  const sinceReplyMs = (turn: number, atMs: number): number => atMs - placed[turn].outline.replyEndMs;

  return placed.map(({ outline, conversation }, index) => {
    const { atMs, inputLength, outputLength } = outline;
    const ownTurn = latestTurns.get(conversation);
    const previous = ownTurn ?? latestTurns.get(conversation.parent);
    const after = previous === undefined ? [] : [previous];
    let thinkMs = outline.thinkMs;
    if (ownTurn === undefined) {
      thinkMs = previous === undefined ? atMs - placed[0].outline.atMs : sinceReplyMs(previous, atMs);
    }
    for (const last of unanswered) {
      if (placed[last].conversation.parent !== conversation || sinceReplyMs(last, atMs) < -ROUNDING_MS)
        continue;
      unanswered.delete(last);
      after.push(last);
      // The recorded think time includes the wait for the sub-agent, which the replay waits for itself.
      thinkMs = Math.min(thinkMs, sinceReplyMs(last, atMs));
    }
    latestTurns.set(conversation, index);
    if (conversation.parent && outline === conversation.turns.at(-1)) unanswered.add(index);
    return { inputLength, outputLength, after, thinkMs: Math.max(0, thinkMs) };
  });
}
