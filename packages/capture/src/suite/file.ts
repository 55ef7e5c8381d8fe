import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf, readTextFile } from "@llmkit/core";
import {
  type Document,
  isAlias,
  isMap,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from "yaml";
import { suitesFolder } from "../assets.js";
import { CaptureError, invalidOption } from "../error.js";

const MAX_BYTES = 2 ** 20;
export const builtInSuites: readonly string[] = ["sglang", "llama-server"];

const hints: [RegExp, string][] = [
  [/\u00a0/, "; this line has a no-break space, which YAML does not take for a space"],
  [/[[{,].*\$\{/, "; inside [ ] or { }, quote a value that holds a variable"],
  [/: [^[{].*: /, '; quote a value that holds ": "'],
];

export type KeyPath = readonly PropertyKey[];

/** A suite's YAML as plain data, which can still say on which line each key stands. */
export interface SuiteFile {
  path: string;
  isBuiltIn: boolean;
  /** Relative paths in the suite start here. */
  folder: string;
  /** Scalars are text, apart from those that go into a request as JSON. Empty values are left out. */
  data: Record<string, unknown>;
  errorAt(keys: KeyPath, problem: string): CaptureError;
}

export function builtInPath(name: string): string {
  return join(suitesFolder, `${name}.yaml`);
}

export async function readSuiteFile(suite = "sglang"): Promise<SuiteFile> {
  const isBuiltIn = builtInSuites.includes(suite);
  const path = isBuiltIn ? builtInPath(suite) : resolve(suite);
  if (!existsSync(path)) {
    throw invalidOption(
      "suite",
      `${suite} is neither a file nor a built-in suite: ${builtInSuites.join(", ")}`,
    );
  }
  const text = await readTextFile(path, MAX_BYTES).catch((cause) => {
    throw new CaptureError("bad-suite", messageOf(cause), { cause });
  });
  const lineCounter = new LineCounter();
  // A pretty error quotes the line, which may hold a key.
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), {
    lineCounter,
    merge: true,
    prettyErrors: false,
  });
  const errorOn = (offset: number, keys: KeyPath, problem: string): CaptureError =>
    new CaptureError(
      "bad-suite",
      `${path}:${lineCounter.linePos(offset).line}: ${keys.length > 0 ? `${keyText(keys)}: ` : ""}${problem}`,
    );

  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    const line = text.split(/\r\n?|\n/)[lineCounter.linePos(fault.pos[0]).line - 1] ?? "";
    const key = /^[\s-]*([\w.-]+):/.exec(line)?.slice(1) ?? [];
    const hint = hints.find(([pattern]) => pattern.test(line.slice(0, 1000)))?.[1] ?? "";
    const problem =
      fault.code === "MULTIPLE_DOCS" ? "a suite is one YAML document" : fault.message.replace(/: .*/s, "");
    throw errorOn(fault.pos[0], key, problem + hint);
  }
  if (!isMap(document.contents))
    throw errorOn(0, [], "a suite is a mapping with keys such as engine and experiments");
  keepAsTyped(document, (offset, problem) => errorOn(offset, [], problem));
  try {
    return {
      path,
      isBuiltIn,
      folder: isBuiltIn ? process.cwd() : dirname(path),
      data: document.toJS(),
      errorAt: (keys, problem) => errorOn(offsetOf(document, keys), keys, problem),
    };
  } catch (cause) {
    throw errorOn(0, [], messageOf(cause));
  }
}

function keepAsTyped(document: Document, errorOn: (offset: number, problem: string) => Error): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (isScalar(key) && key.value === "extra-request-body") return visit.SKIP;
      return value === null || (isScalar(value) && value.value === null) ? visit.REMOVE : undefined;
    },
    Scalar(_, node) {
      // The merge key `<<` is a symbol.
      if (typeof node.value !== "symbol" && node.source !== undefined) node.value = node.source;
    },
    Alias(_, node, ancestors) {
      const target = node.resolve(document);
      if (target && !ancestors.includes(target)) return;
      throw errorOn(
        node.range?.[0] ?? 0,
        `*${node.source} must follow the whole of its anchor &${node.source}`,
      );
    },
  });
}

/** Of the key itself, or else of the nearest one above it. */
function offsetOf(document: Document, keys: KeyPath): number {
  let [node, offset]: [unknown, number] = [document.contents, document.contents?.range?.[0] ?? 0];
  for (const key of keys) {
    if (isAlias(node)) node = node.resolve(document);
    const child = isMap(node)
      ? node.items.find((pair) => isScalar(pair.key) && pair.key.value === key)
      : isSeq(node) && node.items[Number(key)];
    if (!child) break;
    offset = ((isPair(child) ? child.key : child) as Node).range?.[0] ?? offset;
    node = isPair(child) ? child.value : child;
  }
  return offset;
}

function keyText(keys: KeyPath): string {
  return keys
    .map((key, at) => (typeof key === "number" ? `[${key}]` : `${at > 0 ? "." : ""}${String(key)}`))
    .join("");
}
