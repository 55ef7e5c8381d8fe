// The coding-agent traces of WEKA's kv-cache-tester. A row is a session with all its requests, among which a
// sub-agent is an entry with requests of its own. Times count from the session's start, which the file does not give.
import type { LeftOutRows } from "@llmkit/core";
import { type BlockHash, checkHashes, EMPTY_PREFIX, extendPrefix } from "../prefix-ids.js";
import { badRow, type DatasetRow } from "../rows/row.js";
import {
  appendRun,
  type ConversationOutline,
  leadingRuns,
  type SessionOutline,
  type TurnOutline,
} from "./conversations.js";
import { type Entry, entryOf, listAt, numberAt, tokensAt } from "./values.js";

const DEFAULT_BLOCK_TOKENS = 64;

export interface WekaLayout {
  blockTokens: number;
  msPerUnit: number;
}

export function wekaBlockTokens(row: DatasetRow): number {
  const session = entryOf(row, row.value);
  return session.block_size == null ? DEFAULT_BLOCK_TOKENS : tokensAt(row, session, "block_size", 1);
}

export async function outlineWeka(
  rows: AsyncIterable<DatasetRow>,
  layout: WekaLayout,
  leftOut: LeftOutRows,
): Promise<SessionOutline[]> {
  const sessions: SessionOutline[] = [];
  let firstBlockTokens: number | undefined;
  let blocksBefore = 0;
  for await (const row of rows) {
    const blockTokens = wekaBlockTokens(row);
    firstBlockTokens ??= blockTokens;
    if (blockTokens !== firstBlockTokens) {
      throw badRow(row, `block_size is ${blockTokens}, but the trace began with ${firstBlockTokens}`);
    }
    const entry = entryOf(row, row.value);
    const session = new Session(row, layout, leftOut);
    session.addAgent(listAt(row, entry, "requests"), 0);
    const idOf = entry.hash_id_scope === "global" ? globalIds(session.prefixIds) : localIds(blocksBefore);
    blocksBefore += session.prefixIds.length;
    const conversations = session.agents.map((agent) => Object.assign(agent, { idOf }));
    const used = conversations.filter(({ turns }) => turns.length > 0);
    if (used.length > 0) sessions.push(used);
  }
  return sessions;
}

function globalIds(prefixIds: number[]): (block: number) => number {
  const ids = Float64Array.from(prefixIds);
  return (block) => ids[block];
}

/** Every session numbers its hashes from 1, so the same number in two of them means different text. */
function localIds(blocksBefore: number): (block: number) => number {
  return (block) => blocksBefore + block;
}

/** It gets its `idOf` once the whole session has been read. */
type Agent = Omit<ConversationOutline, "idOf">;

interface Prompt {
  hashes: BlockHash[];
  blockRuns: number[];
}

class Session {
  /** The main agent, and then each sub-agent. */
  readonly agents: Agent[] = [];
  /** By the block's number. */
  readonly prefixIds: number[] = [];
  readonly #blocks = new Map<number, number>();
  readonly #row: DatasetRow;
  readonly #layout: WekaLayout;
  readonly #leftOut: LeftOutRows;

  constructor(row: DatasetRow, layout: WekaLayout, leftOut: LeftOutRows) {
    this.#row = row;
    this.#layout = layout;
    this.#leftOut = leftOut;
  }

  addAgent(requests: unknown[], startMs: number, parent?: Agent): void {
    const row = this.#row;
    const entries = requests.map((request) => entryOf(row, request));
    entries.sort((a, b) => this.#msAt(a, "t") - this.#msAt(b, "t"));
    // kv-cache-tester counts a sub-agent's times from its start, and AgentX counts them from the session's.
    const originMs = entries.length > 0 && this.#msAt(entries[0], "t") < startMs ? startMs : 0;
    const turns: TurnOutline[] = [];
    const agent: Agent = { turns, parent };
    this.agents.push(agent);
    let previous: Prompt = { hashes: [], blockRuns: [] };
    let replyEndMs: number | undefined;
    for (const entry of entries) {
      const atMs = originMs + this.#msAt(entry, "t");
      if (entry.type === "subagent") {
        this.addAgent(listAt(row, entry, "requests"), atMs, agent);
        continue;
      }
      const inputLength = tokensAt(row, entry, "in");
      const outputLength = tokensAt(row, entry, "out");
      if (outputLength === 0) {
        this.#leftOut.addMany(1, [row], "one of its requests failed");
        continue;
      }
      const hashes = entry.hash_ids == null ? [] : listAt(row, entry, "hash_ids");
      checkHashes(row, hashes, inputLength, this.#layout.blockTokens);
      previous = { hashes, blockRuns: this.#blockRuns(hashes, previous) };
      let thinkMs = 0;
      if (replyEndMs !== undefined) {
        thinkMs = Math.max(0, entry.think_time == null ? atMs - replyEndMs : this.#msAt(entry, "think_time"));
      }
      replyEndMs = atMs + (entry.api_time == null ? 0 : this.#msAt(entry, "api_time"));
      turns.push({ atMs, replyEndMs, thinkMs, inputLength, outputLength, blockRuns: previous.blockRuns });
    }
  }

  #msAt(entry: Entry, name: string): number {
    return numberAt(this.#row, entry, name) * this.#layout.msPerUnit;
  }

  /** Nearly all of a prompt repeats the one before, so only the rest is looked up. */
  #blockRuns(hashes: BlockHash[], previous: Prompt): number[] {
    let shared = 0;
    while (shared < hashes.length && hashes[shared] === previous.hashes[shared]) shared++;
    const runs = leadingRuns(previous.blockRuns, shared);
    const [lastRunStart, lastRunLength] = runs.slice(-2);
    let prefixId = shared === 0 ? EMPTY_PREFIX : this.prefixIds[lastRunStart + lastRunLength - 1];
    for (const hash of hashes.slice(shared)) {
      prefixId = extendPrefix(prefixId, hash);
      let block = this.#blocks.get(prefixId);
      if (block === undefined) {
        block = this.prefixIds.push(prefixId) - 1;
        this.#blocks.set(prefixId, block);
      }
      appendRun(runs, block, 1);
    }
    // The copy has no spare room, which a list that was grown does.
    return runs.slice();
  }
}
