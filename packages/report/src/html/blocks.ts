import { oneLine } from "../format.js";
import type { Block, Card, Notice, Tile } from "../outline-types.js";
import { escapeHtml, html, Markup, noteParagraph, smallNote, sourceBadges } from "./markup.js";
import { plotHtml } from "./plot.js";
import { surfaceHtml } from "./surface.js";
import { tableHtml } from "./table.js";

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
      return html`<p class="note full">${block.text}</p>`;
  }
}

function cardHtml({ title, origin, sources, note, tone, tiles, flags, command }: Card): Markup {
  const flagLinks = flags.map(
    (flag) => html`<a href="#warnings" class="flag ${flag.tone}">${flag.text}</a> `,
  );
  const parts = [
    html`<p class="origin">${origin}${sourceBadges(sources)}</p>`,
    html`<h3>${title}</h3>`,
    noteParagraph(note),
    tiles.length > 0 && html`<dl>${tiles.map(tileHtml)}</dl>`,
    // A command is never truncated, because what was left of it would still run.
    command && html`<pre>${new Markup(escapeHtml(oneLine(command, Infinity)))}</pre>`,
    flags.length > 0 && html`<p class="flags">${flagLinks}</p>`,
  ];
  return html`<article class="answer edge-${tone}">${parts}</article>`;
}

function tileHtml({ label, value, unit, note, tone }: Tile): Markup {
  return html`<div><dt>${label}</dt><dd class="${tone}"><b>${value}</b> ${unit}${smallNote(note)}</dd></div>`;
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

function listHtml(lines: string[]): Markup {
  return html`<ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>`;
}
