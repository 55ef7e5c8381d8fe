// Made-up traces of any size in each published format, with rows about as long as the real ones.
import { closeSync, openSync, writeSync } from "node:fs";
import { MIB } from "@llmkit/core";

export interface TraceWriter {
  header?: string;
  /** The row's text, and the requests in it. */
  row(index: number): { text: string; requests: number };
}

const START_MS = Date.UTC(2026, 0, 1);
/** The published sessions average about this many requests. */
const SESSION_REQUESTS = 80;
/** A TraceLab row also describes its tools' calls, which brings it to about 1,700 characters. */
const TOOLS_FILLER = "x".repeat(1250);

const range = (first: number, count: number): number[] =>
  Array.from({ length: count }, (_, at) => first + at);
const dateAt = (ms: number): string => new Date(START_MS + ms).toISOString();
const oneRequest = (text: string): ReturnType<TraceWriter["row"]> => ({ text, requests: 1 });

/** Half of the blocks are shared and half are new, so a table of the hashes seen would keep growing. */
function halfSharedRow(index: number, blocks: number, blockTokens: number): object {
  return {
    timestamp: 100 * index,
    input_length: blocks * blockTokens,
    output_length: 200,
    hash_ids: [...range((index % 16) * blocks, blocks / 2), ...range((index + 16) * blocks, blocks / 2)],
  };
}

export const traceWriters: Record<string, TraceWriter> = {
  mooncake: { row: (index) => oneRequest(JSON.stringify(halfSharedRow(index, 24, 512))) },
  "qwen-bailian": {
    row: (index) =>
      oneRequest(JSON.stringify({ chat_id: index, parent_chat_id: -1, ...halfSharedRow(index, 144, 16) })),
  },
  burstgpt: {
    header: "Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type",
    row(index) {
      const output = index % 20 === 0 ? 0 : 200;
      const session = index.toString(16).padStart(36, "0");
      const text = `${index},${session},4,ChatGPT,600,${output},${600 + output},Conversation log`;
      return { text, requests: Math.min(1, output) };
    },
  },
  azure: {
    header: "TIMESTAMP,ContextTokens,GeneratedTokens",
    row: (index) => oneRequest(`${dateAt(index).replace("T", " ").replace("Z", "000+00:00")},1155,211`),
  },
  weka: {
    row(index) {
      const requests = range(0, SESSION_REQUESTS).map((turn) => {
        const blocks = 300 + 25 * turn;
        return {
          t: 20 * turn,
          type: "n",
          in: 64 * blocks + 9,
          out: 2,
          hash_ids: range(1, blocks),
          think_time: 0,
        };
      });
      const session = { id: `trace_${index}`, block_size: 64, hash_id_scope: "local", requests };
      return { text: JSON.stringify(session), requests: requests.length };
    },
  },
  tracelab: {
    row(index) {
      const round = index % SESSION_REQUESTS;
      const row = {
        session_id: `claude:${Math.floor(index / SESSION_REQUESTS)}`,
        round_index: round,
        input_tokens_total: 20_000 + 1500 * round,
        prefix_tokens: 18_500 + 1500 * round,
        newly_append_tokens: 1500,
        output_tokens: 2,
        timing_events: ["tool_result", "reasoning", "tool_call"].map((type, at) => ({
          event_type: type,
          timestamp: dateAt(3 * index + at),
        })),
        tools: TOOLS_FILLER,
      };
      return oneRequest(JSON.stringify(row));
    },
  },
};

/** Writes at least `bytes`, and gives the number of requests that did not fail. */
export function writeRows(file: string, { header, row }: TraceWriter, bytes: number): number {
  const descriptor = openSync(file, "w");
  try {
    let pending = header ? `${header}\n` : "";
    let written = 0;
    let total = 0;
    for (let index = 0; written < bytes; index++) {
      const { text, requests } = row(index);
      pending += `${text}\n`;
      total += requests;
      if (pending.length < MIB) continue;
      written += writeSync(descriptor, pending);
      pending = "";
    }
    return total;
  } finally {
    closeSync(descriptor);
  }
}
