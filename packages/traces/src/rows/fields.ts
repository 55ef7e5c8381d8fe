// Finds a row's fields by their meaning, under any of the names that people and other tools give them.
import { isObject } from "@llmkit/core";
import { MAX_TOKENS } from "../option-table.js";
import { quoteLongIntegers } from "./long-hashes.js";
import { badRow, type DatasetRow, quote } from "./row.js";

const OUTPUT_LENGTHS = [
  "output_len",
  "output_length",
  "output_tokens",
  "max_tokens",
  "max_completion_tokens",
  "max_new_tokens",
  "max_output_tokens",
  "n_predict",
  "expected_output_len",
  "generated_tokens",
];

/** Each field's names, the preferred one first. */
const NAMES = {
  messages: ["messages", "conversations", "conversation"],
  turns: ["turns"],
  prompt: [
    "prompt",
    "prompt_text",
    "text",
    "text_input",
    "input_text",
    "input",
    "inputs",
    "question",
    "user_prompt",
    "query",
  ],
  instruction: ["instruction"],
  system: ["system", "system_prompt"],
  tools: ["tools"],
  toolChoice: ["tool_choice"],
  functions: ["functions"],
  functionCall: ["function_call"],
  ids: ["input_ids", "prompt_token_ids"],
  outputLength: OUTPUT_LENGTHS,
  /** A trace may also give the length as a server reported it. */
  replyLength: [...OUTPUT_LENGTHS, "completion_tokens", "response_tokens"],
  inputLength: [
    "input_length",
    "input_len",
    "input_tokens",
    "prompt_tokens",
    "context_tokens",
    "request_tokens",
  ],
  hashIds: ["hash_ids"],
  timestamp: ["timestamp", "timestamp_ms"],
  parentChat: ["parent_chat_id"],
};

/** An error lists no more of a row's fields than this. */
const MAX_LISTED_FIELDS = 8;

export type FieldName = keyof typeof NAMES;

/** Every row of a file has the same few names, so each name's key is made once. */
const knownKeys = new Map<string, string>();
const MAX_KNOWN_KEYS = 1000;

/** `Max Tokens`, `maxTokens` and `max_tokens` are one name. */
export function fieldKey(name: string): string {
  let key = knownKeys.get(name);
  if (key === undefined) {
    key = name.toLowerCase().replace(/[\s_"-]/g, "");
    if (knownKeys.size < MAX_KNOWN_KEYS) knownKeys.set(name, key);
  }
  return key;
}

const KEYS = Object.fromEntries(
  Object.entries(NAMES).map(([field, names]) => [field, names.map(fieldKey)]),
) as Record<FieldName, string[]>;

/** A CSV line with one of these is the header. */
export const HEADER_FIELDS: ReadonlySet<string> = new Set(
  (["messages", "turns", "prompt", "instruction", "ids", "inputLength"] as const).flatMap(
    (field) => KEYS[field],
  ),
);

export interface Field {
  /** As the file spells it. */
  name: string;
  value: unknown;
}

/** A row's fields by meaning. Those of an OpenAI batch `body` and of SGLang's `sampling_params` count too. */
export class RowFields {
  readonly row: DatasetRow;
  readonly #byKey = new Map<string, Field>();

  constructor(row: DatasetRow) {
    this.row = row;
    const top = isObject(row.value) ? row.value : { prompt: row.value };
    for (const source of [top, top.sampling_params, top.body]) {
      if (!isObject(source)) continue;
      for (const [name, value] of Object.entries(source)) this.#byKey.set(fieldKey(name), { name, value });
    }
  }

  /** The first of a field's spellings that has a value. */
  get(field: FieldName): Field | undefined {
    for (const key of KEYS[field]) {
      const found = this.#byKey.get(key);
      const isBlank = typeof found?.value === "string" ? !/\S/.test(found.value) : found?.value == null;
      if (!isBlank) return found;
    }
    return undefined;
  }

  /** Whether the row names the field, even with no value. */
  has(field: FieldName): boolean {
    return KEYS[field].some((key) => this.#byKey.has(key));
  }

  /** A field that must be a list. A CSV cell holds it as JSON. */
  list(field: FieldName): { name: string; value: unknown[] } | undefined {
    const found = this.get(field);
    if (!found) return undefined;
    const value = typeof found.value === "string" ? parseOrKeep(quoteLongIntegers(found.value)) : found.value;
    if (Array.isArray(value)) return { name: found.name, value };
    throw badRow(this.row, `${found.name} must be a JSON list, got ${quote(found.value)}`);
  }

  /** A field that must be a number of tokens. */
  tokens(field: FieldName, min: number): number | undefined {
    const found = this.get(field);
    if (!found) return undefined;
    // In 1.000 the point may mark decimals or thousands, so it is refused.
    const isAmbiguous = typeof found.value === "string" && /^\s*\d{1,3}\.\d{3}\s*$/.test(found.value);
    const count = isAmbiguous ? Number.NaN : toNumber(found.value);
    if (Number.isInteger(count) && count >= min && count <= MAX_TOKENS) return count;
    const range = `from ${min} to ${MAX_TOKENS}`;
    throw badRow(this.row, `${found.name} must be a plain whole number ${range}, got ${quote(found.value)}`);
  }

  /** The error for a row that lacks a field, with those it has. */
  missing(field: FieldName, examples: string): Error {
    const blank = KEYS[field].map((key) => this.#byKey.get(key)).find(Boolean);
    if (blank) return badRow(this.row, `${blank.name} is empty`);
    const names = [...this.#byKey.values()].slice(0, MAX_LISTED_FIELDS).map(({ name }) => quote(name));
    return badRow(this.row, `the row needs ${examples}, but has ${names.join(", ") || "no fields"}`);
  }
}

/** A number, also as a spreadsheet writes it: `1,024`, `1 024`, `128,0`, `1.2E+3`. NaN for anything else. */
export function toNumber(value: unknown): number {
  if (typeof value !== "string") return typeof value === "number" ? value : Number.NaN;
  const text = value.trim();
  const isGrouped = /^[1-9]\d{0,2}([,'\s]\d{3})+(\.\d+)?$/.test(text);
  const plain = isGrouped ? text.replace(/[,'\s]/g, "") : text.replace(",", ".");
  return /^[+-]?\d+(\.\d*)?(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : Number.NaN;
}

/** A CSV cell holds a list or an object as its JSON. */
export function parseOrKeep(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
