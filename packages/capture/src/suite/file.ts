// Reads a suite's YAML into plain data, and keeps the document so that any later error can name its line.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { MIB, messageOf, readTextFile } from "@llmkit/core";
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
  type YAMLError,
} from "yaml";
import { suitesFolder } from "../assets.js";
import { CaptureError } from "../error.js";
import { BUILT_IN_SUITES, DEFAULT_SUITE } from "../option-table.js";

const MAX_BYTES = MIB;
/** The patterns of the hints backtrack, so they see only the start of a very long line. */
const MAX_HINTED_CHARS = 1000;

/** Advice to add to a syntax error, by what its line looks like. */
const SYNTAX_HINTS = [
  { line: /\u00a0/, hint: "this line has a no-break space, which YAML does not take for a space" },
  { line: /[[{,].*\$\{/, hint: "inside [ ] or { }, quote a value that holds a variable" },
  { line: /: [^[{].*: /, hint: 'quote a value that holds ": "' },
];

/** The keys and list indexes that lead to a value. */
export type KeyPath = readonly PropertyKey[];

export interface SuiteFile {
  path: string;
  isBuiltIn: boolean;
  /** Relative paths in the suite start here. */
  folder: string;
  /** Scalars are text, apart from those that go into a request as JSON. Empty values are left out. */
  data: Record<string, unknown>;
  /** Makes the error "FILE:LINE: KEYS: PROBLEM". */
  errorAt(keys: KeyPath, problem: string): CaptureError;
}

export function builtInPath(name: string): string {
  return join(suitesFolder, `${name}.yaml`);
}

export async function readSuiteFile(suite: string = DEFAULT_SUITE): Promise<SuiteFile> {
  const isBuiltIn = BUILT_IN_SUITES.includes(suite);
  const path = isBuiltIn ? builtInPath(suite) : resolve(suite);
  if (!existsSync(path)) {
    throw CaptureError.blameOption(
      "suite",
      `${suite} is neither a file nor a built-in suite: ${BUILT_IN_SUITES.join(", ")}`,
    );
  }
  const rawText = await readTextFile(path, MAX_BYTES).catch((cause) => {
    throw new CaptureError("bad-suite", messageOf(cause), { cause });
  });
  const text = rawText.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  // A pretty error would quote the line, which may hold a secret.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const errorAtOffset = (offset: number, keys: KeyPath, problem: string): CaptureError => {
    const where = keys.length > 0 ? `${formatKeys(keys)}: ` : "";
    return new CaptureError("bad-suite", `${path}:${lineCounter.linePos(offset).line}: ${where}${problem}`);
  };

  const syntaxError = document.errors.at(0) ?? document.warnings.at(0);
  if (syntaxError) {
    const [offset] = syntaxError.pos;
    const line = text.split("\n")[lineCounter.linePos(offset).line - 1] ?? "";
    const key = /^[\s-]*([\w.-]+):/.exec(line)?.[1];
    throw errorAtOffset(offset, key ? [key] : [], describeSyntaxError(syntaxError, line));
  }
  if (!isMap(document.contents)) {
    throw errorAtOffset(0, [], "a suite is a mapping with keys such as engine and experiments");
  }
  keepScalarsAsTyped(document, (offset, problem) => errorAtOffset(offset, [], problem));
  try {
    return {
      path,
      isBuiltIn,
      folder: isBuiltIn ? process.cwd() : dirname(path),
      data: document.toJS(),
      errorAt: (keys, problem) => errorAtOffset(offsetOf(document, keys), keys, problem),
    };
  } catch (cause) {
    throw errorAtOffset(0, [], messageOf(cause));
  }
}

function describeSyntaxError({ code, message }: YAMLError, line: string): string {
  // What follows the colon in the parser's message is the suite's own text, which may hold a secret.
  const problem = code === "MULTIPLE_DOCS" ? "a suite is one YAML document" : message.replace(/: .*/s, "");
  const advice = SYNTAX_HINTS.find((each) => each.line.test(line.slice(0, MAX_HINTED_CHARS)));
  return advice ? `${problem}; ${advice.hint}` : problem;
}

/** Turns each scalar back into its text, drops the keys that have no value, and refuses an alias that never ends. */
function keepScalarsAsTyped(document: Document, errorAt: (offset: number, problem: string) => Error): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (isScalar(key) && key.value === "extra-request-body") return visit.SKIP;
      const isEmpty = value === null || (isScalar(value) && value.value === null);
      return isEmpty ? visit.REMOVE : undefined;
    },
    Scalar(_, node) {
      // The merge key `<<` is a symbol.
      if (typeof node.value !== "symbol" && node.source !== undefined) node.value = node.source;
    },
    Alias(_, node, ancestors) {
      const target = node.resolve(document);
      if (target && !ancestors.includes(target)) return;
      throw errorAt(
        node.range?.[0] ?? 0,
        `*${node.source} must follow the whole of its anchor &${node.source}`,
      );
    },
  });
}

/** Where the last of the keys stands in the text, or else the nearest one above it that the document has. */
function offsetOf(document: Document, keys: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of keys) {
    const child = childOf(isAlias(node) ? node.resolve(document) : node, key);
    if (!child) break;
    offset = child.start.range?.[0] ?? offset;
    node = child.value;
  }
  return offset;
}

/** `start` is the node that an entry begins with: its key in a mapping, and the item itself in a list. */
function childOf(node: unknown, key: PropertyKey): { start: Node; value: unknown } | undefined {
  if (isMap(node)) {
    const pair = node.items.find((each) => isScalar(each.key) && each.key.value === key);
    return pair && { start: pair.key as Node, value: pair.value };
  }
  const item = isSeq<Node>(node) ? node.items[Number(key)] : undefined;
  return item && { start: item, value: item };
}

/** Such as `experiments[0].flags`. */
function formatKeys(keys: KeyPath): string {
  const parts = keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`));
  return parts.join("").replace(/^\./, "");
}
