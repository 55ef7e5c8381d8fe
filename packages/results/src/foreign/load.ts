import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import type { ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { onlyEntry, readResultFile } from "../files.js";
import { readJson } from "../read-json.js";
import { parseResult } from "../validate.js";
import { assemble } from "./assemble.js";
import { Fields } from "./fields.js";
import { fio } from "./fio/importer.js";
import { UnusedEntries } from "./left-out.js";
import type { Importer } from "./run.js";
import { aiperf } from "./serving/aiperf.js";
import { sglang } from "./serving/sglang.js";
import { vllm } from "./serving/vllm.js";

const importers: Importer[] = [sglang, vllm, aiperf, fio];

/** Loads an llmkit result, or converts the JSON of SGLang's, vLLM's or aiperf's benchmark, or of fio. */
export async function loadAnyResult(path: string): Promise<ResultDocument> {
  const bytes = await readResultFile(path);
  return convert(bytes, path, (await stat(path).catch(() => undefined))?.mtime ?? new Date());
}

/** As `loadAnyResult`, for text or bytes such as a command's output. `origin` names them in errors. */
export function parseAnyResult(content: string | Uint8Array, origin = "the result"): ResultDocument {
  return convert(content, origin, new Date());
}

function convert(content: string | Uint8Array, origin: string, undated: Date): ResultDocument {
  const json = readJson(content, origin);
  const { entries } = json;
  const documents = entries.map(
    ({ value, line }) => new Fields(value, entries.length > 1 ? `${origin}, line ${line},` : origin),
  );
  if (documents[0].text("format")?.startsWith("llmkit-result/"))
    return parseResult(onlyEntry(entries, origin).value, origin);

  const importer = importers.find((each) => each.recognises(documents[0]));
  if (!importer) throw new ResultError("invalid-result", `${origin} ${describeUnknown(documents[0])}`);
  const stranger = documents.find((document) => !importer.recognises(document));
  if (stranger) throw stranger.refused(`is not a run of ${importer.program}, as the first one is`);

  const unused = new UnusedEntries(origin, json, documents);
  const distinct = new Map<string, Fields>();
  for (const document of documents) {
    const digest = digestOf(document);
    // A copied line is no second run, and would pass for one that agrees exactly.
    if (distinct.has(digest)) unused.leaveOut(document, "it is an exact copy of another run", "copied-runs");
    else distinct.set(digest, document);
  }
  const imported = importer.read([...distinct.values()], unused);
  // From the content, so that a run has one identity however it was saved.
  const runId = createHash("sha256")
    .update([...distinct.keys()].join())
    .digest("hex")
    .slice(0, 32);
  const result = assemble(importer, imported, runId, undated);
  result.warnings.push(...unused.warnings());
  return result;
}

function digestOf({ raw, origin }: Fields): string {
  try {
    return createHash("sha256").update(JSON.stringify(raw)).digest("hex");
  } catch (cause) {
    throw new ResultError("invalid-result", `${origin} is nested too deeply to be a result`, { cause });
  }
}

function describeUnknown(document: Fields): string {
  const kind = /^llmkit-([a-z]{1,20})\//.exec(document.text("format") ?? "")?.[1];
  if (kind) return `is llmkit's ${kind} file, not a result; a tool saves its result with --output FILE`;
  if (
    document.object("metadata").has("x_request_id") ||
    new Fields([document.raw.data].flat()[0], "").has("payloads")
  )
    return "is aiperf's list of requests, not its summary; give profile_export_aiperf.json";
  const keys = Object.keys(document.raw).map((key) => JSON.stringify(key.slice(0, 30)));
  const clue = keys.length > 0 ? ` (it starts with ${keys.slice(0, 3).join(", ")})` : "";
  return `is JSON of an unknown program${clue}; llmkit reads its own results and those of SGLang's, vLLM's and aiperf's serving benchmarks and of fio`;
}
