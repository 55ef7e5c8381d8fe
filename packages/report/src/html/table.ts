// Writes a table, with a small drawing of the confidence interval beside each change.
import { formatCount } from "../format.js";
import {
  type Cell,
  type ChangeInterval,
  isNumberColumn,
  type RichCell,
  type Table,
} from "../outline-types.js";
import { html, type Markup, sourceBadges } from "./markup.js";
import { fitClasses } from "./style/tables.js";
import { cellProse, noteParagraph, withJoinedHyphens } from "./text.js";

/** A cell with more characters may wrap. */
const MAX_UNWRAPPED_LENGTH = 48;
/** A table with more rows scrolls under its head, so that it does not push the rest of the page far down. */
const MAX_UNSCROLLED_ROWS = 24;

// An interval's drawing, in pixels. The arrowheads in `intervalHtml` are placed for this size.
const INTERVAL_WIDTH = 160;
const INTERVAL_HEIGHT = 24;
const INTERVAL_DOT_RADIUS = 4;
// The intervals' scale covers this many tolerances, and each change with this much room, within these bounds.
const DRAWN_TOLERANCES = 3;
const CHANGE_HEADROOM = 1.3;
const DRAWN_CHANGE_BOUNDS = { min: 0.01, max: 1 };

export function tableHtml(table: Table): Markup {
  const { title, sources, note, columns, rows, nameColumns = 1, isStacked, isFolded } = table;
  const figureColumns = columns.length - nameColumns;
  const fit = isStacked ? "" : fitClasses(unwrappedLengths(table)).join(" ");
  const classes = [isStacked && "stacked", rows.length > MAX_UNSCROLLED_ROWS && " tall"];
  const content = html`<table><thead>${headRowHtml(table)}</thead><tbody>${bodyRowsHtml(table)}</tbody></table>`;
  const body = [
    !isStacked && html`<p class="note scroll-hint">Scroll sideways for all ${figureColumns} columns →</p>`,
    html`<div class="scroll ${classes}" tabindex="0" role="group" aria-label="${title}">${content}</div>`,
    noteParagraph(note),
  ];
  const caption = [title, sourceBadges(sources)];
  if (!isFolded)
    return html`<figure class="table full ${fit}"><figcaption>${caption}</figcaption>${body}</figure>`;
  const summary = html`<summary>${caption} <small>${formatCount(rows.length, "row")}</small></summary>`;
  return html`<details class="table full ${fit}">${summary}${body}</details>`;
}

/** The longest line, in characters, that each column after the row names shows without wrapping. */
function unwrappedLengths({ columns, rows, nameColumns = 1 }: Table): number[] {
  const lengths = columns.map(() => 0);
  for (const row of rows) {
    for (const [column, cell] of row.entries()) {
      const length = typeof cell === "string" ? cell.length : textLengthOf(cell);
      lengths[column] = Math.max(lengths[column], Math.min(length, MAX_UNWRAPPED_LENGTH));
    }
  }
  return lengths.slice(nameColumns);
}

/** A cell's note has a line of its own, so the longer of the two lines counts. */
function textLengthOf({ text, note = "" }: RichCell): number {
  return Math.max(text.length, note.length);
}

/** The columns that name a row share one cell, so that all of them stay in view. */
function headRowHtml({ columns, rows, nameColumns = 1 }: Table): Markup {
  const names = html`<th scope="col">${columns.slice(0, nameColumns).join(" · ")}</th>`;
  const heads = columns.map(
    (name, column) =>
      html`<th scope="col"${isNumberColumn(rows, column) && html` class="n"`}>${cellProse(name)}</th>`,
  );
  return html`<tr>${names}${heads.slice(nameColumns)}</tr>`;
}

function bodyRowsHtml({ columns, rows, nameColumns = 1, isStacked }: Table): Markup[] {
  const maxChange = maxDrawnChange(rows);
  // A stacked row has no head above it, so each of its cells carries its column's name. A lone cell needs none.
  const labels =
    isStacked && columns.length > nameColumns + 1 ? columns.slice(nameColumns).map(withJoinedHyphens) : [];
  return rows.map((row) => {
    const cells = row.map((cell) => (typeof cell === "string" ? { text: cell } : cell));
    const names = cells.slice(0, nameColumns).map((cell) => html`<div>${cellContent(cell)}</div>`);
    const figures = cells.slice(nameColumns).map((cell, at) => cellHtml(cell, labels[at], maxChange));
    return html`<tr><th scope="row">${names}</th>${figures}</tr>`;
  });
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

function cellHtml(cell: RichCell, label: string | undefined, maxChange: number): Markup {
  const { isNumber, tone, interval } = cell;
  const isLong = textLengthOf(cell) > MAX_UNWRAPPED_LENGTH;
  const classes = [isNumber && "n", tone, isLong && "long"].filter(Boolean).join(" ");
  const attributes = [classes && html` class="${classes}"`, label && html` data-label="${label}"`];
  let content = cellContent(cell);
  if (interval) {
    content = html`<div class="change"><div>${content}</div>${intervalHtml(interval, maxChange)}</div>`;
  }
  return html`<td${attributes}>${content}</td>`;
}

function cellContent({ text, note }: RichCell): Markup {
  return html`${cellProse(text)}${note && html`<small>${cellProse(note)}</small>`}`;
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
  const viewBox = `0 0 ${INTERVAL_WIDTH} ${INTERVAL_HEIGHT}`;
  return html`<svg width="${INTERVAL_WIDTH}" height="${INTERVAL_HEIGHT}" viewBox="${viewBox}" aria-hidden="true">${parts}</svg>`;
}
