// Finds secrets in running text by what stands beside them: a name, a flag, a scheme or a URL.
// Server logs of any size pass through here, so every pattern is bounded and stays on one line.
import { findInUrlsOfText } from "./in-urls.js";
import { classifyName } from "./names.js";
import { type Span, spanOf } from "./spans.js";
import { isCount, isOrdinary, isPlaceholder, looksGenerated } from "./values.js";

const LONGEST_NAME = 64;

/** The end of a name that may be a credential's, and what joins it to its value in JSON, Python or a header. */
const NAME_ENDING =
  /((?:keys?|tokens?|secrets?|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?|credentials?|cookie|pat|sig|signature)(?:_?\d{1,3})?)(\\{0,3}["']? ?[:=] ?\[?| (?=[^\s-]))/gi;

/** A quoted value ends at its closing quote, which is escaped where the text is itself quoted. */
const QUOTED_VALUE = /(\\{0,3}["'])((?:(?!\1)(?:\\.|[^\\\r\n])){0,4096})\1/y;
const BARE_VALUE = /(["']?(?:(?:Basic|Bearer|Token)(?: |%20))?)(?![{[])([^\s"'\\;,&)}\]]{1,4096})/iy;

/** Credentials that their issuers made recognisable, and bearer tokens. */
const KNOWN_FORMS =
  /\b(?:Bearer ([\w.~+/=-]{8,})|(hf_[A-Za-z\d]{30,}|sk-[\w-]{20,}|gh[pousr]_[A-Za-z\d]{30,}|github_pat_\w{30,}|AKIA[A-Z\d]{16}))/g;

/** `typed` is for text that a user wrote, in which a doubtful name or a plain word counts too. */
export function findInText(text: string, typed: boolean): Span[] {
  return [...findNamedValues(text, typed), ...findKnownForms(text), ...findInUrlsOfText(text, typed)];
}

function findKnownForms(text: string): Span[] {
  return [...text.matchAll(KNOWN_FORMS)].map((match) => {
    const end = match.index + match[0].length;
    return spanOf(text, end - (match[1] ?? match[2]).length, end);
  });
}

function findNamedValues(text: string, typed: boolean): Span[] {
  const spans: Span[] = [];
  let readTo = 0;
  for (const match of text.matchAll(NAME_ENDING)) {
    if (match.index < readTo) continue;
    const [whole, ending, separator] = match;
    const name = nameEndingAt(text, match.index + ending.length);
    // Only a flag takes its value after a mere space, and a typed command has its own reader for flags.
    if (separator === " " && (typed || !name.startsWith("--"))) continue;
    const kind = classifyName(name);
    if (kind === "harmless") continue;

    const found = valueAt(text, match.index + whole.length);
    if (!found || isPlaceholder(found.span.value) || isCount(found.span.value)) continue;
    const { value } = found.span;
    // A sentence can go on after such a name, as in "--api-key must be" and "the password: it is wrong".
    const couldBeProse = !found.isQuoted && !separator.includes("=") && /^[A-Za-z]{1,11}[.:]?$/.test(value);
    const isSecret = kind === "certain" ? !couldBeProse : looksGenerated(value) && !isOrdinary(value);
    if (typed || isSecret) spans.push(found.span);
    // A long run of names and values would otherwise be read once for each name in it.
    if (!found.isQuoted && value.length > LONGEST_NAME) readTo = found.span.end;
  }
  return spans;
}

function nameEndingAt(text: string, end: number): string {
  let start = end;
  while (start > 0 && end - start < LONGEST_NAME && /[\w-]/.test(text[start - 1])) start--;
  return text.slice(start, end);
}

function valueAt(text: string, start: number): { span: Span; isQuoted: boolean } | undefined {
  for (const pattern of [QUOTED_VALUE, BARE_VALUE]) {
    pattern.lastIndex = start;
    const match = pattern.exec(text);
    if (!match) continue;
    const [, opening, value] = match;
    const valueStart = start + opening.length;
    return { span: spanOf(text, valueStart, valueStart + value.length), isQuoted: pattern === QUOTED_VALUE };
  }
  return undefined;
}
