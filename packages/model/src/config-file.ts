import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { formatBytes, isGitLfsPointer, MIB, messageOf, textDecoderFor } from "@llmkit/core";
import { ModelError } from "./error.js";

/** Configs that list the quantisation of every tensor reach a few MiB. Weights are far larger. */
const MAX_CONFIG_BYTES = 32 * MIB;

/** Parses a model's JSON file. The errors do not name the file, so the caller must. */
export async function readConfigFile(path: string, signal?: AbortSignal): Promise<unknown> {
  const bytes = await buffer(createReadStream(path, { end: MAX_CONFIG_BYTES, signal })).catch((cause) => {
    signal?.throwIfAborted();
    throw new ModelError("unreadable", messageOf(cause), { cause });
  });
  if (bytes.length > MAX_CONFIG_BYTES) {
    throw invalidConfig(`the file is over ${formatBytes(MAX_CONFIG_BYTES)}, too large for a config.json`);
  }
  // Damaged bytes are let through: in a string they change no size, and anywhere else the JSON does not parse.
  const decoder = await textDecoderFor(bytes, { isLenient: true });
  const text = decoder.decode(bytes).trimEnd();
  try {
    return JSON.parse(quotePythonConstants(text));
  } catch (cause) {
    throw invalidConfig(whyNotJson(text.trimStart(), cause), cause);
  }
}

/** Python's json module writes `Infinity` and `NaN` bare. As strings they fail only where a size is expected. */
function quotePythonConstants(text: string): string {
  let inString = false;
  return text.replace(/\\.|"|(-?Infinity|NaN)/g, (token, constant) => {
    if (token === '"') inString = !inString;
    return constant && !inString ? `"${constant}"` : token;
  });
}

function whyNotJson(text: string, cause: unknown): string {
  if (text === "") return "the file is empty";
  if (isGitLfsPointer(text)) return "the file is a Git LFS pointer; run `git lfs pull`";
  if (text.startsWith("<")) return "the file is a web page, not JSON; download the raw config.json";
  if (text.includes("\0")) {
    return "the file is binary, or text in an encoding other than UTF-8; give a config.json";
  }
  return `the file is not valid JSON: ${messageOf(cause).replace(/\s+/g, " ")}`;
}

function invalidConfig(message: string, cause?: unknown): ModelError {
  return new ModelError("invalid-config", message, { cause });
}
