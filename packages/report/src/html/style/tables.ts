// The style of tables. Row names and column names stay in view while a table scrolls.
//
// Where there is too little room, a table takes one of two forms. A `stacked` table puts each row's cells under the
// row's name, and so does not scroll sideways. Any other table shows the names and a whole number of columns, and
// snaps to a column's edge when it is scrolled. So no word is cut, and 304.3 never reads as 4.3.
import { sum } from "@llmkit/core";

interface WidthClass {
  /** The condition on the table's width. */
  query: string;
  /** The share of that width that the row names take, in percent. */
  nameWidth: number;
  /** How many other columns are in view. */
  columns: number;
}

const WIDTH_CLASSES: WidthClass[] = [
  { query: "width <= 520px", nameWidth: 36, columns: 2 },
  { query: "520px < width <= 760px", nameWidth: 24, columns: 4 },
  { query: "760px < width <= 1040px", nameWidth: 22, columns: 6 },
  { query: "1040px < width", nameWidth: 17, columns: 9 },
];

/** Columns that take the width of their text need more room, so a table keeps them only with this many to spare. */
const SPARE_COLUMNS = 2;

/** About this many characters fit in a column of any width class. */
const COLUMN_CHARACTERS = 12;

/**
 * The classes of the figure of a table that is not stacked. They tell each width whether the columns fill it, and
 * whether they overflow it. `textLengths` has the longest unwrapped text of each column after the row names.
 */
export function fitClasses(textLengths: number[]): string[] {
  const figureColumns = textLengths.length;
  // A few columns of long text can need as much room as many columns of figures.
  const neededColumns = sum(textLengths.map((length) => Math.max(1, length / COLUMN_CHARACTERS)));
  return WIDTH_CLASSES.flatMap(({ columns }) => [
    ...(figureColumns >= columns - SPARE_COLUMNS || neededColumns > columns ? [`fills-${columns}`] : []),
    ...(figureColumns > columns ? [`overflows-${columns}`] : []),
  ]);
}

function wholeColumnRules({ query, nameWidth, columns }: WidthClass): string {
  const table = `.fills-${columns}`;
  return `@container (${query}) {
  ${table} .scroll { scroll-snap-type: x mandatory; scroll-padding-left: ${nameWidth}cqw; }
  ${table} table { width: 100%; table-layout: fixed; overflow-wrap: anywhere; }
  ${table} thead th { width: ${(100 - nameWidth) / columns}cqw; font-size: 11.5px; scroll-snap-align: start; }
  ${table} thead th:first-child { width: ${nameWidth}cqw; scroll-snap-align: none; }
  ${table} tr > :first-child { padding-right: 4px; }
  ${table} tr > :not(:first-child) { min-width: 0; padding-inline: 9px 1px; white-space: normal; }
  ${table} tbody th > div { width: auto; max-width: none; }
  ${table} :is(thead, td:not(.long)) wbr { display: inline; }
  ${table} .word { white-space: normal; }
  .overflows-${columns} .scroll-hint { display: block; }
}`;
}

export const TABLE_STYLE = `
.table { container-type: inline-size; }
details.table { padding-block: 9px; }
.scroll { margin-top: 8px; overflow: auto; isolation: isolate; }
.scroll.tall { max-height: min(700px, 80vh); }
table { min-width: 100%; border-spacing: 0; font-size: 13px; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 6px 0 6px 18px; text-align: left; vertical-align: top; background: var(--card); }
thead th { position: sticky; top: 0; z-index: 2; vertical-align: bottom; color: var(--faint); font-size: 12px; font-weight: 600;
  border-bottom: 1px solid var(--line); }
tr > :first-child { position: sticky; left: 0; z-index: 1; padding-inline: 0 10px; border-right: 1px solid var(--line); }
thead tr > :first-child { z-index: 3; }
tbody th { font-weight: 400; }
tbody th > div { width: max-content; max-width: min(320px, 35cqw); overflow-wrap: anywhere; }
tbody th > div:not(:last-child) { color: var(--faint); font-size: 12px; }
tbody small { display: block; font-size: 11.5px; }
tbody tr + tr > * { border-top: 1px solid var(--line); }
td { white-space: nowrap; }
td.long { min-width: 260px; white-space: normal; overflow-wrap: anywhere; }
td.bad { font-weight: 600; }
:is(thead, td:not(.long)) wbr { display: none; }
table .word { white-space: nowrap; }
.n { text-align: right; }
.change { display: flex; justify-content: flex-end; align-items: center; gap: 12px; }
.change svg { flex: none; fill: currentColor; }
.change rect { fill: var(--line); }
.change path { fill: none; stroke: currentColor; stroke-width: 2; }
.table .scroll-hint { margin-top: 4px; }
.scroll-hint { display: none; }

@container (width <= 960px) {
  .stacked :is(table, tbody, th, td) { display: block; }
  .stacked :is(thead, td:empty) { display: none; }
  .stacked tbody tr { display: flex; flex-wrap: wrap; gap: 2px 16px; padding: 8px 0; border-top: 1px solid var(--line); }
  .stacked tbody tr > :is(th, td) { position: static; min-width: 0; padding: 0; border: 0; text-align: left; white-space: normal;
    overflow-wrap: anywhere; }
  .stacked tbody :is(th, td.long, td:has(.change)) { flex-basis: 100%; }
  .stacked tbody th > div { width: auto; max-width: none; }
  .stacked tbody th > div:last-child { font-weight: 600; }
  .stacked th small { display: inline; margin-left: 8px; }
  .stacked td[data-label]::before { content: attr(data-label) " "; color: var(--faint); font-size: 12px; font-weight: 400; }
  .stacked td:has(.change) { display: flex; align-items: baseline; gap: 4px; }
  .stacked td:has(.change)::before { flex: none; }
  .stacked .change { flex: 1; max-width: 340px; flex-wrap: wrap; justify-content: space-between; gap: 0 4px; }
  .stacked .change svg { width: 140px; }
  .stacked .word { white-space: normal; }
  .stacked td:not(.long) wbr { display: inline; }
}
${WIDTH_CLASSES.map(wholeColumnRules).join("\n")}
@media print {
  .scroll, .scroll.tall { max-height: none; overflow: visible; }
}
`;
