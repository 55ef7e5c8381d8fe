// Tells a trace's format from the names of its fields.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { RowFormat } from "./formats/request-rows.js";
import { fieldKey, type RowFields } from "./rows/fields.js";
import { readText } from "./rows/text.js";

/** A session's row may be too long to parse just for its names, so its first text is searched for them. */
const WEKA_START = /^\s*\[?\s*\{.*?"requests"\s*:\s*\[\s*\{[^{}]*?"(?:t|in)"\s*:/s;
const TRACELAB_START = /^\s*\[?\s*\{.*?"newly_append_tokens"\s*:/s;

/** The JSON files of a folder in the order of their names, or else the path itself. */
export async function filesOf(path: string): Promise<string[]> {
  const names = await readdir(path).catch(() => []);
  const files = names.filter((name) => /^[^.].*\.jsonl?(\.gz)?$/i.test(name)).sort();
  return files.length > 0 ? files.map((name) => join(path, name)) : [path];
}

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

/** `start` holds the file's first rows. */
export function rowFormatOf(start: RowFields[]): RowFormat {
  if (start[0].get("parentChat")) return "qwen-bailian";
  const inputName = fieldKey(start[0].get("inputLength")?.name ?? "");
  const outputName = fieldKey(start[0].get("outputLength")?.name ?? "");
  if (inputName === "requesttokens" && outputName === "responsetokens") return "burstgpt";
  if (inputName === "contexttokens" && outputName === "generatedtokens") return "azure";
  return inputName === "inputlength" && start.some((fields) => fields.get("hashIds")) ? "mooncake" : "table";
}
