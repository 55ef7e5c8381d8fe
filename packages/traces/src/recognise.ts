// Tells a trace's format from the names of its fields.

import type { RowFormat } from "./formats/request-rows.js";
import { fieldKey, type RowFields } from "./rows/fields.js";
import { filesOf } from "./rows/folder.js";
import { readText } from "./rows/text.js";

/** A session's row may be too long to parse just for its names, so its first text is searched for them. */
const WEKA_START = /^\s*\[?\s*\{.*?"requests"\s*:\s*\[\s*\{[^{}]*?"(?:t|in|hash_ids)"\s*:/s;
const TRACELAB_START = /^\s*\[?\s*\{.*?"newly_append_tokens"\s*:/s;

export async function agentFormatOf(
  file: string,
  signal?: AbortSignal,
): Promise<"weka" | "tracelab" | undefined> {
  for await (const start of readText(file, signal)) {
    if (WEKA_START.test(start)) return "weka";
    return TRACELAB_START.test(start) ? "tracelab" : undefined;
  }
  return undefined;
}

/** It reads only the file's start, whereas opening an agent's trace reads all of it. */
export async function isAgentTrace(path: string, signal?: AbortSignal): Promise<boolean> {
  const [first] = await filesOf(path);
  return (await agentFormatOf(first, signal)) !== undefined;
}

/** `start` holds the file's first rows. */
export function rowFormatOf(start: RowFields[]): RowFormat | undefined {
  if (start[0].has("parentChat")) return "qwen-bailian";
  const inputName = fieldKey(start[0].get("inputLength")?.name ?? "");
  const outputName = fieldKey(start[0].get("replyLength")?.name ?? "");
  if (inputName === "requesttokens" && outputName === "responsetokens") return "burstgpt";
  if (inputName === "contexttokens" && outputName === "generatedtokens") return "azure";
  return inputName === "inputlength" && start.some((fields) => fields.get("hashIds"))
    ? "mooncake"
    : undefined;
}
