// The workload `custom`: the user's own prompts, in the file's order. It starts again at the file's end.
import { basename } from "node:path";
import { MIB } from "@llmkit/core";
import { badRow, type DatasetRow, quote, RowFields, readRows } from "@llmkit/traces/rows";
import { customOptions, DEFAULT_NUM_PROMPTS } from "../option-table.js";
import { messagesOf } from "./files/messages.js";
import { toolFieldsOf } from "./files/tools.js";
import { withNonce } from "./nonce.js";
import { type FileWorkloadSettings, workloadParams } from "./options.js";
import { encode, requireTokenizer } from "./prompts.js";
import type { LoadJob, Message, Prompt, Turn, Workload, WorkloadContext } from "./types.js";

/** Counting rows must not hold up the first request. */
const MAX_COUNTED_CHARS = 4 * MIB;

export async function openCustom(
  settings: FileWorkloadSettings,
  context: WorkloadContext,
): Promise<Workload> {
  const { datasetPath } = settings;
  const { signal } = context;
  const tokenizer = settings.tokenizePrompt ? requireTokenizer(context) : undefined;
  return {
    params: { ...workloadParams(customOptions, settings), datasetFile: basename(datasetPath) },
    defaultCount: await countRows(datasetPath, signal),
    timed: false,
    // Real prompts often share a system prompt or a document.
    sharesPrefixes: true,
    async *jobs(nonce: string): AsyncGenerator<LoadJob> {
      for (let cycle = 0; ; cycle++) {
        for await (const row of readRows(datasetPath, signal, context.leftOut)) {
          const [first, ...later] = readCustomRow(row, settings);
          let prompt = withNonce(first.prompt, nonce, cycle);
          if (tokenizer && "text" in prompt) prompt = { ids: await encode(tokenizer, prompt.text, signal) };
          yield { turns: [{ ...first, prompt }, ...later] };
        }
      }
    },
  };
}

export function readCustomRow(row: DatasetRow, settings: FileWorkloadSettings): Turn[] {
  const fields = new RowFields(row);
  const prompts = promptsOf(fields, settings.numTurns);
  const toolFields = toolFieldsOf(fields);
  if (toolFields && "messages" in prompts[0]) prompts[0].toolFields = toolFields;
  if (settings.tokenizePrompt && "messages" in prompts[0]) {
    throw badRow(row, "messages cannot be sent as token ids, since only the server knows its chat template");
  }
  const maxTokens = fields.tokens("outputLength", 1) ?? settings.outputLen;
  return prompts.map((prompt) => ({ prompt, maxTokens }));
}

/** The file's rows, or the default count where it has more. */
async function countRows(path: string, signal?: AbortSignal): Promise<number> {
  let count = 0;
  let chars = 0;
  for await (const row of readRows(path, signal)) {
    chars += row.chars;
    count++;
    if (count === DEFAULT_NUM_PROMPTS || chars > MAX_COUNTED_CHARS) return DEFAULT_NUM_PROMPTS;
  }
  return count;
}

function promptsOf(fields: RowFields, numTurns: number): Prompt[] {
  const messages = messagesOf(fields);
  if (messages) return splitConversation(fields.row, withSystemMessage(fields, messages), numTurns);

  const ids = tokenIdsOf(fields);
  if (ids) return [{ ids }];

  const texts = textsOf(fields).slice(0, numTurns);
  if (!fields.get("system")) return texts.map((text) => ({ text }));
  const users = texts.map((content) => ({ role: "user", content }));
  return splitConversation(fields.row, withSystemMessage(fields, users), numTurns);
}

/** Token ids may stand in the prompt's field, or in a field of their own in a row that has no prompt. */
function tokenIdsOf(fields: RowFields): number[] | undefined {
  const prompt = fields.get("prompt");
  const isPromptIds = Array.isArray(prompt?.value) && typeof prompt.value[0] === "number";
  if (prompt && !isPromptIds) return undefined;
  const ids = fields.list(prompt ? "prompt" : "ids");
  if (!ids) return undefined;
  if (ids.value.length > 0 && ids.value.every(isTokenId)) return ids.value;
  throw badRow(fields.row, `${ids.name} must be a list of token ids`);
}

function isTokenId(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0;
}

/** A row may have its system message in a field of its own. */
function withSystemMessage(fields: RowFields, messages: Message[]): Message[] {
  const system = fields.get("system");
  if (!system || messages[0]?.role === "system") return messages;
  // Beside messages, it may be a list of parts, as a message's content may.
  const content = Array.isArray(system.value) ? system.value : textOf(fields.row, system.name, system.value);
  return [{ role: "system", content }, ...messages];
}

/** What the user says in each turn. */
function textsOf(fields: RowFields): string[] {
  const { row } = fields;
  const turns = fields.list("turns");
  if (turns?.value.length) return turns.value.map((turn, i) => textOf(row, `${turns.name}[${i}]`, turn));
  // Alpaca's rows have an instruction and, in some, an input for it.
  const parts = [fields.get("instruction"), fields.get("prompt")].filter((part) => part !== undefined);
  if (parts.length === 0) throw fields.missing("prompt", "a field such as prompt, text, input or messages");
  return [parts.map(({ name, value }) => textOf(row, name, value)).join("\n\n")];
}

function textOf(row: DatasetRow, name: string, value: unknown): string {
  if (typeof value === "string" && value.trim() !== "") return value;
  throw badRow(row, `${name} must be text, got ${quote(value)}`);
}

/** One turn sends the recorded history whole. With more, the server's replies replace the recorded ones. */
function splitConversation(row: DatasetRow, messages: Message[], numTurns: number): Prompt[] {
  const first = messages.findIndex(({ role }) => role === "user");
  if (first < 0) throw badRow(row, "the conversation has no user message");
  if (numTurns === 1) {
    const last = messages.findLastIndex(({ role }) => role !== "assistant");
    return [{ messages: messages.slice(0, last + 1) }];
  }
  const later = messages.slice(first + 1).filter(({ role }) => role === "user");
  return [
    { messages: messages.slice(0, first + 1) },
    ...later.slice(0, numTurns - 1).map((message) => ({ messages: [message] })),
  ];
}
