// The style of the page's frame, its cards and its notices.
export const PAGE_STYLE = `
* { box-sizing: border-box; margin: 0; }
html { scroll-padding-top: 80px; -webkit-text-size-adjust: 100%; }
body { max-width: 1240px; margin: auto; padding: 28px clamp(12px, 3vw, 32px) 64px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, -apple-system, "Segoe UI", sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 26px; letter-spacing: -.02em; }
h2 { font-size: 19px; margin: 36px 0 4px; letter-spacing: -.01em; }
#answer h2 { margin-top: 18px; }
h3, figcaption { font-size: 14px; font-weight: 600; }
h3.group { margin-top: 18px; color: var(--faint); font-size: 13px; }
small, .note, .origin, .axis, dt { color: var(--faint); font-size: 12.5px; font-weight: 400; }
summary { cursor: pointer; }
summary small { white-space: nowrap; }
:focus-visible { outline: 2px solid var(--s0); outline-offset: 2px; }
.word { display: inline-block; max-width: 100%; }
body:not(.scripted) .needs-script { display: none; }

.status { margin: 14px 0 8px; padding: 10px 14px; border-radius: 8px; font-weight: 600; }
.status, .flag, .source { background: color-mix(in srgb, currentColor 10%, var(--card)); }
nav { position: sticky; top: 0; z-index: 2; display: flex; gap: 0 16px; padding: 4px 0; overflow-x: auto; white-space: nowrap;
  background: var(--page); border-bottom: 1px solid var(--line); scrollbar-width: thin; }
nav a { padding: 6px 0; color: var(--faint); font-size: 13px; text-decoration: none; }
nav a:hover { color: var(--ink); }
.source, .flag { display: inline-block; padding: 1px 8px; border-radius: 10px; font-size: 11.5px; font-weight: 400; text-decoration: none; }
.source { margin-left: 4px; color: var(--faint); }
.source.unreal { color: var(--unreal); }

.blocks { display: flex; flex-wrap: wrap; gap: 12px; margin-top: 8px; }
.blocks > * { flex: 1 1 350px; min-width: 0; }
.blocks > .answer, .blocks > .surface, .pairs > .plot { flex-basis: 440px; }
.blocks > .full { flex-basis: 100%; }
figure, .answer, .notice, details.table { padding: 14px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
figure > .note, details > .note { margin-top: 8px; }

.answer h3 { margin: 6px 0 2px; font-size: 17px; }
.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: 10px 16px; margin-top: 12px; }
.tiles b { font-size: 24px; font-weight: 600; letter-spacing: -.02em; }
.tiles small { display: block; font-size: 11.5px; }
.facts { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 4px 12px; align-items: baseline; margin-top: 14px; font-size: 13px; }
.facts dt { overflow-wrap: normal; }
.flags { display: flex; flex-wrap: wrap; gap: 6px; margin-top: 12px; }
.flag { padding-block: 4px; }

.command { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 4px 12px; align-items: end; margin-top: 12px; }
.command button { min-width: 72px; min-height: 28px; border: 1px solid var(--line); border-radius: 6px; background: var(--card);
  color: inherit; font: inherit; font-size: 12.5px; cursor: pointer; }
.command button:hover { background: var(--well); }
.command pre { grid-column: 1 / -1; padding: 8px 10px; overflow-x: auto; border-radius: 6px; background: var(--well);
  font: 12px/1.45 ui-monospace, Menlo, Consolas, monospace; white-space: pre-wrap; overflow-wrap: normal; user-select: all; }
.command pre span { white-space: pre; }

.notice { padding-block: 10px; }
.notice ul { padding-left: 18px; font-size: 13px; }
.notice li { margin-top: 3px; scroll-margin-top: 40px; }
.notice li:target { border-radius: 2px; background: var(--well); box-shadow: 0 0 0 3px var(--well); }
.notice:has(:target) { outline: 2px solid var(--s0); }
.notice summary { margin-top: 3px; color: var(--faint); font-size: 12.5px; }
.notice h3 small { margin-left: 6px; }

@media (min-width: 800px) { nav { flex-wrap: wrap; } }
@media (max-width: 600px) {
  figure, .answer, .notice, details.table { padding-inline: 12px; }
}
@media print {
  nav, .needs-script { display: none; }
  .plot, .surface, .answer { break-inside: avoid; }
  .command pre span { white-space: pre-wrap; overflow-wrap: anywhere; }
  body { background: none; print-color-adjust: exact; }
}
`;
