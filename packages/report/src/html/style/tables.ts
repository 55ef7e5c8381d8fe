// The style of tables. Row names and column names stay in view while a table scrolls.
//
// Where there is little room, a table takes one of two forms. A `stacked` table puts each row's cells under the row's
// name, and so does not scroll sideways. Any other table shows the names and exactly two whole columns, and snaps to
// a column's edge when it is scrolled, so that no word is cut.

/** The share of a narrow table's width that the row names take, in percent. */
const NAME_WIDTH = 36;
export const NARROW_COLUMNS = 2;
const COLUMN_WIDTH = (100 - NAME_WIDTH) / NARROW_COLUMNS;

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
.scroll-hint { display: none; }

@container (max-width: 760px) {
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
  .stacked .change { flex: 1; flex-wrap: wrap; justify-content: space-between; gap: 0 4px; }
  .stacked .change svg { width: 140px; }
  .stacked .word { white-space: normal; }
  .stacked td:not(.long) wbr { display: inline; }
}
@container (max-width: 440px) {
  .pinned { scroll-snap-type: x mandatory; scroll-padding-left: ${NAME_WIDTH}cqw; }
  .pinned table { width: 100%; table-layout: fixed; overflow-wrap: anywhere; }
  .pinned thead th { width: ${COLUMN_WIDTH}cqw; font-size: 11.5px; scroll-snap-align: start; }
  .pinned thead th:first-child { width: ${NAME_WIDTH}cqw; scroll-snap-align: none; }
  .pinned tr > :first-child { padding-right: 4px; }
  .pinned tr > :not(:first-child) { min-width: 0; padding-left: 6px; white-space: normal; }
  .pinned tbody th > div { width: auto; max-width: none; }
  .pinned :is(thead, td:not(.long)) wbr { display: inline; }
  .pinned .word { white-space: normal; }
  .scroll-hint { display: block; margin-top: 4px; }
}
@media print {
  .scroll, .scroll.tall { max-height: none; overflow: visible; }
}
`;
