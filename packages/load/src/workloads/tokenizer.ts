import { stat } from "node:fs/promises";
import { codeOf, MIB, messageOf, readTextFile } from "@llmkit/core";
import { LoadError } from "../error.js";
import type { Tokenizer } from "./types.js";

/** The largest published tokenizers are under 40 MiB. A bigger file is likely the model's weights. */
const MAX_BYTES = 256 * MIB;

/** A Hugging Face tokenizer from a `tokenizer.json`, a folder that holds one, or a model's name on the hub. */
export async function loadTokenizer(nameOrPath: string, signal?: AbortSignal): Promise<Tokenizer> {
  try {
    const definition = await readDefinition(await findFile(nameOrPath, signal));
    signal?.throwIfAborted();
    const library = await import("@huggingface/tokenizers");
    const tokenizer = new library.Tokenizer(definition, {});
    return { encode: async (text) => tokenizer.encode(text, { add_special_tokens: false }).ids };
  } catch (cause) {
    signal?.throwIfAborted();
    const problem = `cannot be loaded: ${messageOf(cause)}`;
    throw new LoadError("tokenizer-unavailable", `tokenizer ${problem}`, {
      option: "tokenizer",
      problem,
      cause,
    });
  }
}

async function findFile(nameOrPath: string, signal?: AbortSignal): Promise<string> {
  if ((await stat(nameOrPath).catch(() => undefined))?.isFile()) return nameOrPath;
  if (nameOrPath.endsWith(".json")) throw new Error(`${nameOrPath} does not exist`);
  const { resolveModelFile } = await import("@llmkit/hub");
  return resolveModelFile(nameOrPath, "tokenizer.json", { signal });
}

async function readDefinition(path: string): Promise<object> {
  const wrongFile = new Error(`${path} is not a Hugging Face tokenizer.json`);
  if ((await stat(path)).size > MAX_BYTES) throw wrongFile;
  let definition: { model?: { vocab?: unknown } } | null;
  try {
    definition = JSON.parse(await readTextFile(path, MAX_BYTES));
  } catch (error) {
    throw codeOf(error) === "unreadable" ? error : wrongFile;
  }
  if (!definition?.model?.vocab) throw wrongFile;
  return definition;
}
