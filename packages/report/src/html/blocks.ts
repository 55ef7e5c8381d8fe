import type { Answer, Block, Cell, Notice, RichCell, Table } from "../model.js";
import { figure, oneLine } from "../words.js";
import { badges, escaped, html, Markup } from "./markup.js";
import { plotHtml } from "./plot.js";
import { surfaceHtml } from "./surface.js";

export function blockHtml(block: Block): Markup {
  switch (block.kind) {
    case "answer":
      return answerHtml(block);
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

function answerHtml({ title, origin, sources, note, tone, tiles, flags, command }: Answer): Markup {
  const figures = tiles.map(
    ({ label, value, unit, note, tone }) =>
      html`<div><dt>${label}</dt><dd class="${tone}"><b>${value}</b> ${unit}${note && html`<small>${note}</small>`}</dd></div>`,
  );
  return html`<article class="answer edge-${tone}"><p class="origin">${origin}${badges(sources)}</p><h3>${title}</h3>${[
    note && html`<p class="note">${note}</p>`,
    tiles.length > 0 && html`<dl>${figures}</dl>`,
    // A command that was cut short would still run.
    command && html`<pre>${new Markup(escaped(oneLine(command, Infinity)))}</pre>`,
    flags.length > 0 &&
      html`<p class="flags">${flags.map(({ text, tone }) => html`<a href="#warnings" class="flag ${tone}">${text}</a> `)}</p>`,
  ]}</article>`;
}

function noticeHtml({ tone, title, note, lines, shown }: Notice): Markup {
  const list = (some: string[]): Markup => html`<ul>${some.map((line) => html`<li>${line}</li>`)}</ul>`;
  return html`<div class="notice full edge-${tone}"><h3 class="${tone}">${title}${note && html` <small>${note}</small>`}</h3>${list(lines.slice(0, shown))}${
    lines.length > shown && html`<details><summary>More</summary>${list(lines.slice(shown))}</details>`
  }</div>`;
}

function tableHtml({ title, sources, note, columns, rows, folded }: Table): Markup {
  const cells = rows.flat().filter((cell) => typeof cell !== "string");
  // One scale for a table's intervals. A wild end runs off it.
  const reach = cells.reduce(
    (most, { interval: each }) =>
      each ? Math.max(most, 3 * each.tolerance, Math.min(1, 1.3 * Math.abs(each.change))) : most,
    0.01,
  );
  const heads = columns.map((name, at) => {
    const isNumber = rows.some((row) => typeof row[at] === "object" && row[at].isNumber);
    return html`<th scope="col"${isNumber && html` class="n"`}>${name}</th>`;
  });
  const body = html`<div class="scroll" tabindex="0" role="group" aria-label="${title}"><table><thead><tr>${heads}</tr></thead><tbody>${rows.map(
    (row) => html`<tr>${row.map((cell) => cellHtml(cell, reach))}</tr>`,
  )}</tbody></table></div>${note && html`<p class="note">${note}</p>`}`;
  return folded
    ? html`<details class="table full"><summary>${title}${badges(sources)} <small>${figure(rows.length)} rows</small></summary>${body}</details>`
    : html`<figure class="table full"><figcaption>${title}${badges(sources)}</figcaption>${body}</figure>`;
}

function cellHtml(cell: Cell, reach: number): Markup {
  if (typeof cell === "string") return html`<td${cell.length > 48 && html` class="long"`}>${cell}</td>`;
  const { text, isNumber, tone, note, interval } = cell;
  const classes = [isNumber && "n", tone, text.length > 48 && "long"].filter(Boolean).join(" ");
  const content = html`${text}${note && html`<small>${note}</small>`}`;
  return html`<td class="${classes}">${interval ? html`<div class="change"><div>${content}</div>${intervalHtml(interval, reach)}</div>` : content}</td>`;
}

function intervalHtml(
  { change, low = change, high = change, tolerance }: Required<RichCell>["interval"],
  reach: number,
): Markup {
  const place = (share: number): number => 80 + 76 * Math.max(-1, Math.min(1, share / reach));
  return html`<svg width="160" height="24" aria-hidden="true"><rect x="${place(-tolerance)}" width="${place(tolerance) - place(-tolerance)}" height="24"/><path class="upright" d="M80 0v24"/><path d="M${place(low)} 12H${place(high)}"/>${[
    low < -reach && html`<path d="M9 7l-5 5 5 5"/>`,
    high > reach && html`<path d="M151 7l5 5-5 5"/>`,
  ]}<circle cx="${place(change)}" cy="12" r="4"/></svg>`;
}
