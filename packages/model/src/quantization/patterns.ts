// The ways in which quantisation configs name modules.
import { type ConfigKeys, showValue } from "../config-keys.js";
import type { Matrix } from "../weights/matrices.js";
import { unknownSize } from "./scheme.js";

export type Matcher = (matrix: Matrix) => boolean;

const REGEX_PREFIX = "re:";
/** Matches paths such as `layers.3.mlp`. A config may list thousands, so they are looked up and not searched for. */
const NUMBERED_PATH = /^[\w.]*\.\d+(\.[\w.]*)?$/;
const LOOKS_LIKE_REGEX = /^\.\*|[\\^$(|+]/;
const NOT_BEFORE_DIGIT_OR_UNDERSCORE = "(?![\\d_])";
const PYTHON_ANCHORS: Record<string, string> = { "\\A": "^", "\\Z": "$" };

/** Servers fuse these projections, and lists that were written for a server use the fused name. */
const FUSED: Record<string, string[]> = {
  qkv_proj: ["q_proj", "k_proj", "v_proj"],
  gate_up_proj: ["gate_proj", "up_proj"],
  in_proj_qkvz: ["in_proj_qkv", "in_proj_z"],
  in_proj_ba: ["in_proj_b", "in_proj_a"],
};

/** The entries of all the named lists that the config has. GPTQ nests its lists. */
export function readList(keys: ConfigKeys, ...names: string[]): string[] {
  return names.flatMap((name) => {
    const entries: unknown[] = [keys.get(name) ?? []].flat(2);
    if (entries.every((entry) => typeof entry === "string")) return entries.filter((entry) => entry !== "");
    throw unknownSize(`${name} must be a list of module names, got ${showValue(keys.get(name))}`);
  });
}

/** Python's `re.match`, which anchors at the start alone. `end` is what must hold after the match. */
export function pythonRegex(pattern: string, end = ""): Matcher {
  const flags = pattern.startsWith("(?i)") ? "i" : "";
  const source = pattern
    .replace(/^\(\?i\)/, "")
    .replaceAll("(?P<", "(?<")
    .replace(/\\./g, (sequence) => PYTHON_ANCHORS[sequence] ?? sequence);
  let regex: RegExp;
  try {
    regex = new RegExp(`^(?:${source})${end}`, flags);
  } catch {
    throw unknownSize(`the module pattern ${JSON.stringify(pattern)} cannot be read as a regular expression`);
  }
  // A pattern with a negative lookaround would match one of the less likely spellings, so it sees only the first.
  if (/\(\?<?!/.test(pattern)) return ({ names }) => regex.test(names[0]);
  return ({ names }) => names.some((name) => regex.test(name));
}

/** compressed-tensors' rule: the whole name, or a regular expression after `re:`. */
export function exactOrRegex(entries: string[]): Matcher {
  const exact = new Set(entries);
  return anyOf([({ names }) => names.some((name) => exact.has(name)), ...regexesAmong(entries)]);
}

/** Quark's rule: `fnmatch` on the whole name. Servers also take `re:`. */
export function wholeGlob(entries: string[]): Matcher {
  const globs = entries.filter((entry) => /[*?[]/.test(entry) && !entry.startsWith(REGEX_PREFIX));
  return anyOf([exactOrRegex(entries), searchFor(globs.map((glob) => `^${globSource(glob)}$`))]);
}

/**
 * For ModelOpt's lists and those that transformers reads. An entry is any part of a name, as in vLLM, so a
 * module's entry covers its children. As in transformers and SGLang, it must not stop inside a number or at
 * an underscore: `layers.1` does not cover `layers.10`, nor `mlp.gate` `mlp.gate_proj`. An entry may also be
 * a glob (ModelOpt, gpt-oss) or a regular expression (transformers).
 */
export function partOfName(entries: string[]): Matcher {
  const sources: string[] = [];
  const numbered = new Set<string>();
  const regexes = regexesAmong(entries);
  for (const entry of entries.filter((each) => !each.startsWith(REGEX_PREFIX)).flatMap(withUnfused)) {
    const end = /[._*]$/.test(entry) ? "" : NOT_BEFORE_DIGIT_OR_UNDERSCORE;
    if (LOOKS_LIKE_REGEX.test(entry)) regexes.push(pythonRegex(entry, end));
    else if (NUMBERED_PATH.test(entry)) numbered.add(entry.replace(/^\.|\.$/g, ""));
    else sources.push(globSource(entry.replace(/^\*+/, "")) + end);
  }
  return anyOf([containsPath(numbered), searchFor(sources), ...regexes]);
}

/** The entry, and the projections that it stands for if it names a fused one. */
export function withUnfused(entry: string): string[] {
  const module = entry.replace(/\.weight$/, "");
  const leaf = module.slice(module.lastIndexOf(".") + 1);
  const parts = Object.hasOwn(FUSED, leaf) ? FUSED[leaf] : [];
  const parent = module.slice(0, module.length - leaf.length);
  // Stacked experts have no number in their name, and the matrices that stand for them here do.
  const isStacked = /(^|\.)experts\.$/.test(parent) && leaf.endsWith("_proj");
  const start = isStacked ? `${parent}*.` : parent;
  return [leaf, ...parts].map((part) => start + part);
}

function regexesAmong(entries: string[]): Matcher[] {
  const regexes = entries.filter((entry) => entry.startsWith(REGEX_PREFIX));
  return regexes.map((entry) => pythonRegex(entry.slice(REGEX_PREFIX.length)));
}

function anyOf(matchers: Matcher[]): Matcher {
  return (matrix) => matchers.some((matches) => matches(matrix));
}

/** Matches a name that holds one of the paths as a run of whole parts, in time that does not grow with the paths. */
function containsPath(paths: Set<string>): Matcher {
  if (paths.size === 0) return () => false;
  const lastPartOf = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
  const lastParts = new Set([...paths].map(lastPartOf));
  const endsWithEntry = (path: string): boolean =>
    paths.has(path) || (path.includes(".") && endsWithEntry(path.slice(path.indexOf(".") + 1)));
  const isListed = (path: string): boolean => lastParts.has(lastPartOf(path)) && endsWithEntry(path);
  return ({ names }) => names.some((name) => findUpwards(name, isListed) !== undefined);
}

/** The first of `a.b.c`, `a.b` and `a` that passes the test. */
export function findUpwards(name: string, test: (path: string) => boolean): string | undefined {
  for (let end = name.length; end > 0; end = name.lastIndexOf(".", end - 1)) {
    const path = name.slice(0, end);
    if (test(path)) return path;
  }
  return undefined;
}

/** One expression is far faster than hundreds, for models with tens of thousands of expert matrices. */
function searchFor(sources: string[]): Matcher {
  if (sources.length === 0) return () => false;
  const regex = new RegExp([...new Set(sources)].join("|"));
  return ({ names }) => names.some((name) => regex.test(name));
}

/** Translates an `fnmatch` glob into the source of a regular expression. */
function globSource(glob: string): string {
  return glob.replace(/\[!?[\w-]+\]|\W/g, (token) => {
    if (token === "*") return ".*";
    if (token === "?") return ".";
    return token.length > 1 ? token.replace("!", "^") : `\\${token}`;
  });
}
