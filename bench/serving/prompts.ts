import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { WORDS } from "../../packages/load/src/workloads/words.js";

export interface Lengths {
  input: number;
  output: number;
}

export interface PromptRow {
  text: string;
  output_length: number;
}

/** The same requests in two formats. */
export interface Prompts {
  count: number;
  /** Rows for bench-serving, aiperf and the bare loop. */
  jsonl: string;
  /** For SGLang, which takes the output length from the recorded reply. */
  sharegpt: string;
}

/** As many tokens to GPT-2 as to the simulator. Some words split without a space before them; "the" does not. */
function textOf(tokens: number, offset: number): string {
  const rest = Array.from({ length: tokens - 1 }, (_, i) => WORDS[(offset + i) % WORDS.length]);
  return ["the", ...rest].join(" ");
}

export function writePrompts(folder: string, lengths: Lengths[]): Prompts {
  const rows = lengths.map(
    ({ input, output }, i): PromptRow => ({ text: textOf(input, i), output_length: output }),
  );
  const conversations = rows.map(({ text, output_length }) => ({
    conversations: [
      { from: "human", value: text },
      { from: "gpt", value: textOf(output_length, 0) },
    ],
  }));
  const jsonl = join(folder, "prompts.jsonl");
  const sharegpt = join(folder, "sharegpt.json");
  writeFileSync(jsonl, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  writeFileSync(sharegpt, JSON.stringify(conversations));
  return { count: rows.length, jsonl, sharegpt };
}
