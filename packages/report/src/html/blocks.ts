import type { Block, Notice, NoticeLine } from "../outline-types.js";
import { cardHtml } from "./card.js";
import { html, type Markup } from "./markup.js";
import { plotHtml } from "./plot.js";
import { surfaceHtml } from "./surface.js";
import { tableHtml } from "./table.js";
import { prose, smallNote } from "./text.js";

export function blockHtml(block: Block): Markup {
  switch (block.kind) {
    case "card":
      return cardHtml(block);
    case "notice":
      return noticeHtml(block);
    case "table":
      return tableHtml(block);
    case "plot":
      return plotHtml(block);
    case "surface":
      return surfaceHtml(block);
    case "note":
      return html`<p class="note full">${prose(block.text)}</p>`;
  }
}

function noticeHtml({ tone, title, note, lines, visibleLines }: Notice): Markup {
  const foldedLines = lines.slice(visibleLines);
  const parts = [
    html`<h3 class="${tone}">${title}${note && html` ${smallNote(note)}`}</h3>`,
    listHtml(lines.slice(0, visibleLines)),
    foldedLines.length > 0 && html`<details><summary>More</summary>${listHtml(foldedLines)}</details>`,
  ];
  return html`<div class="notice full edge-${tone}">${parts}</div>`;
}

/** The browser unfolds a folded line when a link leads to it. */
function listHtml(lines: NoticeLine[]): Markup {
  const items = lines.map(
    ({ text, anchor }) => html`<li${anchor && html` id="${anchor}"`}>${prose(text)}</li>`,
  );
  return html`<ul>${items}</ul>`;
}
