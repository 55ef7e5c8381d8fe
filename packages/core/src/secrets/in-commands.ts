// Finds secrets in what a user typed: an argument list, a shell command, or the value of a variable.
// An argument may itself be a command, as after `sh -c`, so the search goes down through each level of quoting.
import { splitShellCommand } from "../shell-words.js";
import { mapData } from "./in-data.js";
import { findInText } from "./in-text.js";
import { findInAddress, findInTypedUrl, findInUrlsOfText } from "./in-urls.js";
import { classifyName, isCredentialName, isHarmlessHeader, takesHeaders } from "./names.js";
import { type Span, shift, spanOf } from "./spans.js";
import { isCount, isPlaceholder } from "./values.js";

/** No one nests commands deeper than this, and the limit bounds the work on other text. */
const MAX_NESTING = 6;

type FlagKind = "credential" | "headers" | "login" | "url" | "name" | "other";

/** Flags whose names do not say what they take: llama-server's hub token, curl's options, and key files. */
const KNOWN_FLAGS = new Map<string, FlagKind>([
  ["-hft", "credential"],
  ["-H", "headers"],
  ["-u", "login"],
  ["--user", "login"],
  ["--proxy-user", "login"],
  ["--tls-key", "other"],
  ["--ssl-key", "other"],
]);

const URL_FLAG = /(url|uri|endpoint)$/i;

/** These take a name, in which qwen3:8b@main is no login. */
const NAME_FLAG = /^--(model|model-path|served-model-name|tokenizer|dataset-path|tag|title)$/;

/** The spans in each argument. */
export function findInArguments(argv: readonly string[], depth = 0): Span[][] {
  let flag = "";
  let valuesSeen = 0;
  return argv.map((argument) => {
    // A key may itself start with one dash.
    const isDashedKey = valuesSeen === 0 && kindOf(flag) === "credential" && !argument.startsWith("--");
    const [, name, equals] = /^(--?[A-Za-z][\w.-]*)(=|$)/.exec(argument) ?? [];
    if (name === undefined || isDashedKey) {
      const owner = valuesSeen === 0 || takesSeveral(flag) ? flag : "";
      valuesSeen++;
      return findInFlagValue(owner, argument, depth);
    }
    flag = name;
    valuesSeen = equals ? 1 : 0;
    const valueStart = name.length + equals.length;
    return shift(findInFlagValue(name, argument.slice(valueStart), depth), valueStart);
  });
}

export function findInCommand(command: string, depth = 0): Span[] {
  // An unquoted & or ; ends a word for the shell, but the user may have meant it as part of a URL or a cookie.
  const spans = [...findInText(command, false), ...findInUrlsOfText(command, true)];
  for (const words of splitShellCommand(command)) {
    const texts = words.map((word) => word.text);
    for (const [index, found] of findInArguments(texts, depth).entries()) {
      const { offsets } = words[index];
      for (const span of found) {
        spans.push({ ...span, start: offsets[span.start], end: offsets[span.end - 1] + 1 });
      }
    }
  }
  return spans;
}

/** The spans in the value of an environment variable, or of any other NAME=VALUE. */
export function findInVariable(name: string, value: string, depth = 0): Span[] {
  const kind = classifyName(name);
  const isSecret = kind === "certain" || (kind === "likely" && !isCount(value)) || takesHeaders(name);
  const whole = isSecret && !isPlaceholder(value) ? [spanOf(value, 0, value.length)] : [];
  return [...whole, ...findInValue(value, depth)];
}

/** The spans in a value that no name marks as secret. It may still hold a URL, JSON or a command. */
export function findInValue(value: string, depth = 0): Span[] {
  const spans = [...findInTypedUrl(value), ...findInText(value, true)];
  if (depth >= MAX_NESTING) return spans;
  const inJson = findInJson(value, "", depth);
  if (inJson) return [...spans, ...inJson];

  const isCommand = /\s/.test(value);
  const name = /^([\w.-]+)=/.exec(value)?.[1];
  // In "KEY=abc server --port 1" the value ends at the space, and in "PASSWORD=two words" it does not.
  if (name !== undefined && !/\s--?[A-Za-z]/.test(value)) {
    const valueStart = name.length + 1;
    spans.push(...shift(findInVariable(name, value.slice(valueStart), depth + 1), valueStart));
  }
  if (isCommand) spans.push(...findInCommand(value, depth + 1));
  return spans;
}

/** The spans in what is known to be a URL. There key@host is a login, though elsewhere it is an address for ssh. */
export function findInUrlValue(url: string, depth = 0): Span[] {
  const spans = findInValue(url, depth);
  return url.includes("://") ? spans : [...spans, ...findInAddress(url, true)];
}

function findInFlagValue(flag: string, value: string, depth: number): Span[] {
  if (isPlaceholder(value)) return [];
  switch (kindOf(flag)) {
    case "credential":
      return findInVariable(KNOWN_FLAGS.has(flag) ? "password" : flag, value, depth);
    case "headers":
      return findInJson(value, "headers", depth) ?? findInHeader(flag, value);
    case "login":
      return findInLogin(value);
    case "url":
      return findInUrlValue(value, depth);
    case "name":
      return value.includes("://") ? findInValue(value, depth) : findInText(value, false);
    case "other":
      return findInValue(value, depth);
  }
}

function kindOf(flag: string): FlagKind {
  const known = KNOWN_FLAGS.get(flag);
  if (known) return known;
  if (takesHeaders(flag)) return "headers";
  if (isCredentialName(flag)) return "credential";
  if (URL_FLAG.test(flag)) return "url";
  return NAME_FLAG.test(flag) ? "name" : "other";
}

/** vLLM takes several keys after one --api-key, and bench-serving several headers after one --header. */
function takesSeveral(flag: string): boolean {
  return /api[-_]?keys?$/i.test(flag) || takesHeaders(flag);
}

function findInHeader(flag: string, header: string): Span[] {
  // curl takes its URL right after a header.
  if (/^https?:\/\//.test(header)) return findInTypedUrl(header);
  const [start, name] = /^([\w-]+) ?[:=] */.exec(header) ?? [];
  // A header with no name is a mistake, and may be the bare key.
  if (start === undefined) return flag === "-H" ? [] : [spanOf(header, 0, header.length, true)];
  const value = header.slice(start.length);
  // mpirun's -H takes hosts with their numbers of slots.
  const isHostList = flag === "-H" && /^\d+(,|$)/.test(value);
  if (isHarmlessHeader(name) || isHostList || isPlaceholder(value)) return [];
  return [spanOf(header, start.length, header.length, !isCredentialName(name))];
}

function findInLogin(login: string): Span[] {
  const passwordStart = login.indexOf(":") + 1;
  const password = login.slice(passwordStart);
  // Docker's --user takes a user and a group, as in 1000:1000.
  if (passwordStart === 0 || isPlaceholder(password) || isCount(password)) return [];
  return [spanOf(login, passwordStart, login.length)];
}

/** Gives undefined if `text` is not a JSON object or list. `field` is the name that the whole stands under. */
function findInJson(text: string, field: string, depth: number): Span[] | undefined {
  if (!/^\s*[{[]/.test(text)) return undefined;
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    return undefined;
  }

  const strings = [...text.matchAll(/"(?:[^"\\]|\\.)*"(\s*:)?/g)].filter(([, colon]) => !colon);
  const longNumbers = [...text.matchAll(/\d+/g)].filter(([digits]) => !isCount(digits));
  const spans: Span[] = [];
  const mark = (holder: string, value: string, presumed?: boolean): void => {
    for (const { 0: quoted, index } of strings.filter((each) => JSON.parse(each[0]) === holder)) {
      spans.push({ start: index + 1, end: index + quoted.length - 1, value, presumed });
    }
    for (const { 0: digits, index } of longNumbers.filter(([each]) => each === holder)) {
      spans.push(spanOf(text, index, index + digits.length, presumed));
    }
  };
  mapData(
    { [field]: data },
    {
      secret: (value, presumed) => mark(value, value, presumed),
      text(value) {
        for (const span of findInValue(value, depth + 1)) mark(value, span.value, span.presumed);
        return value;
      },
    },
  );
  return spans;
}
