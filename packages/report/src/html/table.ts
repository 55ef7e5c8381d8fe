// Writes a table, with a small drawing of the confidence interval beside each change.
import { formatFigure } from "../format.js";
import { type Cell, type ChangeInterval, isNumberColumn, type Table } from "../outline-types.js";
import { html, type Markup, noteParagraph, smallNote, sourceBadges } from "./markup.js";

/** A cell with more characters may wrap. */
const MAX_UNWRAPPED_LENGTH = 48;

// An interval's drawing, in pixels. The arrowheads in `intervalHtml` are placed for this size.
const INTERVAL_WIDTH = 160;
const INTERVAL_HEIGHT = 24;
const INTERVAL_DOT_RADIUS = 4;
// The intervals' scale covers this many tolerances, and each change with this much room, within these bounds.
const DRAWN_TOLERANCES = 3;
const CHANGE_HEADROOM = 1.3;
const DRAWN_CHANGE_BOUNDS = { min: 0.01, max: 1 };

export function tableHtml({ title, sources, note, columns, rows, isFolded }: Table): Markup {
  const maxChange = maxDrawnChange(rows);
  const heads = columns.map(
    (name, column) => html`<th scope="col"${isNumberColumn(rows, column) && html` class="n"`}>${name}</th>`,
  );
  const bodyRows = rows.map((row) => html`<tr>${row.map((cell) => cellHtml(cell, maxChange))}</tr>`);
  const table = html`<table><thead><tr>${heads}</tr></thead><tbody>${bodyRows}</tbody></table>`;
  const body = [
    html`<div class="scroll" tabindex="0" role="group" aria-label="${title}">${table}</div>`,
    noteParagraph(note),
  ];
  const caption = [title, sourceBadges(sources)];
  if (!isFolded) return html`<figure class="table full"><figcaption>${caption}</figcaption>${body}</figure>`;
  const summary = html`<summary>${caption} <small>${formatFigure(rows.length)} rows</small></summary>`;
  return html`<details class="table full">${summary}${body}</details>`;
}

/** All of a table's intervals share one scale, from minus to plus this change. An interval's end may run off it. */
function maxDrawnChange(rows: Cell[][]): number {
  let max = DRAWN_CHANGE_BOUNDS.min;
  for (const cell of rows.flat()) {
    if (typeof cell === "string" || !cell.interval) continue;
    const { change, tolerance } = cell.interval;
    const roomForChange = Math.min(DRAWN_CHANGE_BOUNDS.max, CHANGE_HEADROOM * Math.abs(change));
    max = Math.max(max, DRAWN_TOLERANCES * tolerance, roomForChange);
  }
  return max;
}

function cellHtml(cell: Cell, maxChange: number): Markup {
  if (typeof cell === "string") {
    return html`<td${cell.length > MAX_UNWRAPPED_LENGTH && html` class="long"`}>${cell}</td>`;
  }
  const { text, isNumber, tone, note, interval } = cell;
  const classes = [isNumber && "n", tone, text.length > MAX_UNWRAPPED_LENGTH && "long"]
    .filter(Boolean)
    .join(" ");
  let content = html`${text}${smallNote(note)}`;
  if (interval) {
    content = html`<div class="change"><div>${content}</div>${intervalHtml(interval, maxChange)}</div>`;
  }
  return html`<td class="${classes}">${content}</td>`;
}

function intervalHtml(
  { change, low = change, high = change, tolerance }: ChangeInterval,
  maxChange: number,
): Markup {
  const centre = INTERVAL_WIDTH / 2;
  const middle = INTERVAL_HEIGHT / 2;
  const xOf = (value: number): number =>
    centre + (centre - INTERVAL_DOT_RADIUS) * Math.max(-1, Math.min(1, value / maxChange));
  const toleranceBand = html`<rect x="${xOf(-tolerance)}" width="${xOf(tolerance) - xOf(-tolerance)}" height="${INTERVAL_HEIGHT}"/>`;
  const zeroLine = html`<path class="upright" d="M${centre} 0v${INTERVAL_HEIGHT}"/>`;
  const bar = html`<path d="M${xOf(low)} ${middle}H${xOf(high)}"/>`;
  const leftArrow = low < -maxChange && html`<path d="M9 7l-5 5 5 5"/>`;
  const rightArrow = high > maxChange && html`<path d="M151 7l5 5-5 5"/>`;
  const dot = html`<circle cx="${xOf(change)}" cy="${middle}" r="${INTERVAL_DOT_RADIUS}"/>`;
  const parts = [toleranceBand, zeroLine, bar, leftArrow, rightArrow, dot];
  return html`<svg width="${INTERVAL_WIDTH}" height="${INTERVAL_HEIGHT}" aria-hidden="true">${parts}</svg>`;
}
