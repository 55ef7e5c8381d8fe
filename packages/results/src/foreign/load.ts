// Loads a result of llmkit's or of another program. The program is recognised by the content, never by the file's name.
import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import type { ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { parseOnlyEntry } from "../files.js";
import { readJson } from "../read-json.js";
import { readResultText } from "../read-text.js";
import { assemble } from "./assemble.js";
import { Fields } from "./fields.js";
import { fio } from "./fio/importer.js";
import { UnusedEntries } from "./left-out.js";
import { aiperf, isAiperfRequestList } from "./serving/aiperf.js";
import { sglang } from "./serving/sglang.js";
import { vllm } from "./serving/vllm.js";
import type { Importer } from "./types.js";

const importers: Importer[] = [sglang, vllm, aiperf, fio];

// A run's id has as many hexadecimal digits as a UUID.
const RUN_ID_DIGITS = 32;
// An error shows the first few keys of a file that no importer knows.
const QUOTED_KEYS = 3;
const QUOTED_KEY_LENGTH = 30;

/** Loads an llmkit result, or converts the JSON of SGLang's, vLLM's or aiperf's benchmark, or of fio. */
export async function loadAnyResult(path: string): Promise<ResultDocument> {
  const text = await readResultText(path);
  const stats = await stat(path).catch(() => undefined);
  return convert(text, path, stats?.mtime ?? new Date());
}

/** As `loadAnyResult`, for text such as a command's output. `origin` names the text in errors. */
export function parseAnyResult(text: string, origin = "the result"): ResultDocument {
  if (typeof text !== "string") {
    throw ResultError.invalidOption("text", "must be a string; decode bytes first, or use loadAnyResult");
  }
  return convert(text, origin, new Date());
}

function convert(text: string, origin: string, fallbackDate: Date): ResultDocument {
  const json = readJson(text, origin);
  const documents = json.entries.map(({ value, line }) => {
    const place = json.entries.length > 1 ? `${origin}, line ${line},` : origin;
    return new Fields(value, place);
  });
  if (documents[0].text("format")?.startsWith("llmkit-result/")) return parseOnlyEntry(json.entries, origin);

  const importer = importerOf(documents, origin);
  const unused = new UnusedEntries(origin, json, documents);
  const documentsByDigest = withoutCopies(documents, unused);
  const imported = importer.read([...documentsByDigest.values()], unused);
  // The id comes from the content, so that a run has one identity however it was saved.
  const runId = sha256([...documentsByDigest.keys()].join()).slice(0, RUN_ID_DIGITS);
  const result = assemble(importer, imported, runId, fallbackDate);
  result.warnings.push(...unused.warnings());
  return result;
}

function importerOf(documents: readonly Fields[], origin: string): Importer {
  const importer = importers.find((each) => each.recognises(documents[0]));
  if (!importer) throw new ResultError("invalid-result", `${origin} ${describeUnknown(documents[0])}`);
  const ofOtherProgram = documents.find((document) => !importer.recognises(document));
  if (ofOtherProgram) {
    throw ofOtherProgram.refused(`is not a run of ${importer.program}, as the first one is`);
  }
  return importer;
}

/** A copied line is no second run, and would pass for one that agrees exactly. */
function withoutCopies(documents: readonly Fields[], unused: UnusedEntries): Map<string, Fields> {
  const byDigest = new Map<string, Fields>();
  for (const document of documents) {
    const digest = digestOf(document);
    if (byDigest.has(digest)) unused.leaveOut(document, "it is an exact copy of another run", "copied-runs");
    else byDigest.set(digest, document);
  }
  return byDigest;
}

function digestOf({ raw, origin }: Fields): string {
  try {
    return sha256(JSON.stringify(raw));
  } catch (cause) {
    throw new ResultError("invalid-result", `${origin} is nested too deeply to be a result`, { cause });
  }
}

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** Says what a file is instead of a result, as the rest of a sentence about the file. */
function describeUnknown(document: Fields): string {
  const kind = /^llmkit-([a-z]{1,20})\//.exec(document.text("format") ?? "")?.[1];
  if (kind) return `is llmkit's ${kind} file, not a result; a tool saves its result with --output FILE`;
  if (isAiperfRequestList(document)) {
    return "is aiperf's list of requests, not its summary; give profile_export_aiperf.json";
  }
  const firstKeys = Object.keys(document.raw).slice(0, QUOTED_KEYS);
  const quoted = firstKeys.map((key) => JSON.stringify(key.slice(0, QUOTED_KEY_LENGTH)));
  const clue = quoted.length > 0 ? ` (it starts with ${quoted.join(", ")})` : "";
  const known = "its own results and those of SGLang's, vLLM's and aiperf's serving benchmarks and of fio";
  return `is JSON of an unknown program${clue}; llmkit reads ${known}`;
}
