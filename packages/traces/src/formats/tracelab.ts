// TraceLab's coding-agent traces. A row is one round of a session, with the dates of its events. It has no hashes:
// `prefix_tokens` is what the provider found in its cache, and that much is taken as shared with the round before.
import type { LeftOutRows } from "@llmkit/core";
import { badRow, type DatasetRow, quote } from "../rows/row.js";
import { dateMsOf } from "../time.js";
import { appendRun, FAILED, leadingRuns, type SessionOutline, type TurnOutline } from "./conversations.js";
import { type Entry, entryOf, listAt, numberAt, tokensAt } from "./values.js";

/** The format has no blocks of its own. These are as large as those of the other agent traces. */
export const TRACELAB_BLOCK_TOKENS = 64;

/** The events that make a round's prompt. All others belong to its reply. */
const INPUT_EVENTS: ReadonlySet<unknown> = new Set([
  "user_message",
  "agent_message",
  "system_message",
  "tool_result",
]);

interface Round {
  index: number;
  atMs: number;
  replyEndMs: number;
  inputLength: number;
  outputLength: number;
  prefixTokens: number;
}

export async function outlineTracelab(
  rows: AsyncIterable<DatasetRow>,
  blockTokens: number,
  leftOut: LeftOutRows,
): Promise<SessionOutline[]> {
  const sessions = new Map<unknown, Round[]>();
  for await (const row of rows) {
    const entry = entryOf(row, row.value);
    if (entry.session_id == null) throw badRow(row, "the row needs session_id");
    const inputLength = tokensAt(row, entry, "input_tokens_total");
    const outputLength = entry.output_tokens === null ? 0 : tokensAt(row, entry, "output_tokens");
    const times = timesOf(row, entry);
    if (outputLength === 0 || !times) {
      leftOut.addMany(1, [row], outputLength === 0 ? FAILED : "none of its events has a time");
      continue;
    }
    const rounds = sessions.get(entry.session_id) ?? [];
    sessions.set(entry.session_id, rounds);
    rounds.push({
      index: numberAt(row, entry, "round_index"),
      atMs: times.atMs,
      replyEndMs: times.replyEndMs,
      inputLength,
      outputLength,
      prefixTokens: tokensAt(row, entry, "prefix_tokens"),
    });
  }

  const outlines: SessionOutline[] = [];
  const idOf = (block: number): number => block;
  let nextBlock = 0;
  for (const [session, rounds] of sessions) {
    sessions.delete(session);
    rounds.sort((a, b) => a.index - b.index);
    const turns: TurnOutline[] = [];
    for (const { atMs, replyEndMs, inputLength, outputLength, prefixTokens } of rounds) {
      const previous = turns.at(-1);
      const sharedTokens = Math.min(prefixTokens, inputLength, previous?.inputLength ?? 0);
      const sharedBlocks = Math.floor(sharedTokens / blockTokens);
      const newBlocks = Math.floor(inputLength / blockTokens) - sharedBlocks;
      const blockRuns = leadingRuns(previous?.blockRuns ?? [], sharedBlocks);
      appendRun(blockRuns, nextBlock, newBlocks);
      nextBlock += newBlocks;
      turns.push({
        atMs: Math.max(atMs, previous?.atMs ?? atMs),
        replyEndMs,
        thinkMs: previous ? Math.max(0, atMs - previous.replyEndMs) : 0,
        inputLength,
        outputLength,
        blockRuns: blockRuns.slice(),
      });
    }
    outlines.push([{ turns, idOf }]);
  }
  return outlines;
}

/** A request leaves with the last input that comes before its reply begins. */
function timesOf(row: DatasetRow, entry: Entry): { atMs: number; replyEndMs: number } | undefined {
  const inputs: number[] = [];
  const outputs: number[] = [];
  for (const event of listAt(row, entry, "timing_events")) {
    const { event_type: type, timestamp } = entryOf(row, event);
    if (timestamp == null) continue;
    const ms = dateMsOf(timestamp);
    if (ms === undefined || Number.isNaN(ms)) {
      throw badRow(row, `timestamp must be a time such as 2024-03-05T09:00:01.25Z, got ${quote(timestamp)}`);
    }
    (INPUT_EVENTS.has(type) ? inputs : outputs).push(ms);
  }
  if (inputs.length + outputs.length === 0) return undefined;
  const replyStartMs = Math.min(...outputs);
  const earlierInputs = inputs.filter((ms) => ms <= replyStartMs);
  const atMs = earlierInputs.length > 0 ? Math.max(...earlierInputs) : replyStartMs;
  return { atMs, replyEndMs: Math.max(atMs, ...outputs) };
}
