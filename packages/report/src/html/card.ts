// Writes a result's card.
import type { Card, CardFlag, Fact, Tile } from "../outline-types.js";
import { commandHtml } from "./command.js";
import { html, type Markup, sourceBadges } from "./markup.js";
import { noteParagraph, prose, smallNote } from "./text.js";

export function cardHtml(card: Card): Markup {
  const { title, origin, sources, note, tone, tiles, facts = [], commands = [], flags } = card;
  const parts = [
    html`<p class="origin">${origin}${sourceBadges(sources)}</p>`,
    html`<h3>${prose(title)}</h3>`,
    noteParagraph(note),
    tiles.length > 0 && html`<dl class="tiles">${tiles.map(tileHtml)}</dl>`,
    facts.length > 0 && html`<dl class="facts">${facts.map(factHtml)}</dl>`,
    commands.map(commandHtml),
    flags.length > 0 && html`<p class="flags">${flags.map(flagHtml)}</p>`,
  ];
  return html`<article class="answer edge-${tone}">${parts}</article>`;
}

function tileHtml({ label, value, unit, note, tone }: Tile): Markup {
  return html`<div><dt>${label}</dt><dd class="${tone}"><b>${value}</b> <span class="word">${unit}</span>${smallNote(note)}</dd></div>`;
}

function factHtml({ label, text }: Fact): Markup {
  return html`<dt>${label}</dt><dd>${prose(text)}</dd>`;
}

function flagHtml({ text, tone, anchor }: CardFlag): Markup {
  if (!anchor) return html`<span class="flag ${tone}">${text}</span>`;
  return html`<a href="#${anchor}" class="flag ${tone}">${text}</a>`;
}
