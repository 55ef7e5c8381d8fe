// Writes a command with its label and its copy button. A line may end only between words, and a flag stays with its
// value if the two fit a phone's line. The text itself is unchanged, so what is copied runs.
import { commandText } from "../format.js";
import type { Command } from "../outline-types.js";
import { escapeHtml } from "./escape.js";
import { html, Markup } from "./markup.js";

/** So many characters of the commands' font fit a line at 390 pixels. */
const PHONE_LINE_LENGTH = 42;
const FLAG_WITH_VALUE_OR_WORD = /-\S+ (?!-)\S+|\S+/g;

export function commandHtml({ label, text }: Command): Markup {
  const words = escapeHtml(commandText(text)).replace(FLAG_WITH_VALUE_OR_WORD, (words) =>
    words.length <= PHONE_LINE_LENGTH ? unbroken(words) : words.split(" ").map(unbroken).join(" "),
  );
  const button = html`<button type="button" class="needs-script" aria-live="polite" title="${label}">Copy</button>`;
  // A word that is longer than the line scrolls, and the keyboard can reach only what takes the focus.
  const code = html`<pre tabindex="0" role="group" aria-label="${label}">${new Markup(words)}</pre>`;
  return html`<div class="command"><p class="note">${label}</p>${button}${code}</div>`;
}

function unbroken(escapedText: string): string {
  return `<span>${escapedText}</span>`;
}
