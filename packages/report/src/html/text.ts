// Tells the browser where text may wrap. Left alone, it wraps a flag at its hyphens, and a long name at any letter.
import { oneLine } from "../format.js";
import { escapeHtml } from "./escape.js";
import { html, Markup } from "./markup.js";

/** A flag with the value that an equals sign joins to it, or such a pair without its dashes, as in `max-num-seqs=8`. */
const FLAG = /(?<![\w-])(--?[a-z][\w.-]*(?:=\S+)?|[a-z]\w*-[\w.-]*=\S+)/i;
/** A longer word may not fit a table's column on a phone. */
const MAX_UNBROKEN_LENGTH = 11;
/** The places in a name, a path or a URL where a line break reads well. A number's point or comma is not one. */
const SEAM = /(?<=[=_/]|":)(?!\/)|(?<=[.,:])(?=[a-z"@])|(?<=[a-z]{2})(?=[A-Z][a-z])/;
const WORD_JOINER = "\u2060";

/** Text in which each flag stays on one line. */
export function prose(text: string): Markup {
  return withWholeFlags(text, escapeHtml);
}

/** As `prose`, and a long word may wrap at its seams. */
export function cellProse(text: string): Markup {
  return withWholeFlags(text, (part) => part.split(" ").map(withSeams).join(" "));
}

/** For text that CSS shows from an attribute, where there can be no elements. */
export function withJoinedHyphens(text: string): string {
  return FLAG.test(text) ? text.replaceAll("-", `-${WORD_JOINER}`) : text;
}

export function noteParagraph(note: string | undefined): Markup | undefined {
  return note ? html`<p class="note">${prose(note)}</p>` : undefined;
}

export function smallNote(note: string | undefined): Markup | undefined {
  return note ? html`<small>${prose(note)}</small>` : undefined;
}

function withWholeFlags(text: string, toHtml: (part: string) => string): Markup {
  // Splitting at a pattern with a group puts the matches at the odd indices.
  const parts = oneLine(text)
    .split(FLAG)
    .map((part, at) => (at % 2 === 1 ? `<span class="word">${escapeHtml(part)}</span>` : toHtml(part)));
  return new Markup(parts.join(""));
}

function withSeams(word: string): string {
  if (word.length <= MAX_UNBROKEN_LENGTH) return escapeHtml(word);
  return word.split(SEAM).map(escapeHtml).join("<wbr>");
}
