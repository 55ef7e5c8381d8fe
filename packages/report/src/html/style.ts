// The page's style sheet. `--s0` to `--s7` are the palette of the plots' series, and `--unreal` marks figures that
// are simulated or estimated.
const LIGHT_THEME = `color-scheme: light;
  --page: #f5f6f8; --card: #fff; --ink: #1a1f29; --faint: #586274; --line: #e2e5eb; --well: #f0f2f5;
  --good: #14713d; --bad: #bf2331; --warn: #8a5a00; --unreal: #6842b8;
  --s0: #2068c9; --s1: #dd7a0e; --s2: #14967f; --s3: #9257d1; --s4: #d0508f; --s5: #7c8a14; --s6: #35a8d8; --s7: #6d655d;`;
const DARK_THEME = `color-scheme: dark;
  --page: #0f1218; --card: #181c25; --ink: #e5e8ee; --faint: #9ba5b6; --line: #2b313e; --well: #222733;
  --good: #56cf8b; --bad: #ff8189; --warn: #e9b949; --unreal: #bda2f7;
  --s0: #62a3f7; --s1: #f7a544; --s2: #38cbb0; --s3: #b98cf2; --s4: #f484ba; --s5: #bccb45; --s6: #9adff7; --s7: #b5aca2;`;

const TONES = ["good", "bad", "warn"];
const PALETTE = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"];
const COLOUR_RULES = [...TONES, ...PALETTE].map((name) => `.${name} { color: var(--${name}); }`);
const EDGE_RULES = TONES.map((name) => `.edge-${name} { border-left: 4px solid var(--${name}); }`);

export const STYLE = `
:root { ${LIGHT_THEME} }
@media screen and (prefers-color-scheme: dark) { :root { ${DARK_THEME} } }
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
:focus-visible { outline: 2px solid var(--s0); outline-offset: 2px; }
${COLOUR_RULES.join("\n")}

.status { margin: 14px 0 8px; padding: 10px 14px; border-radius: 8px; font-weight: 600; }
.status, .flag, .source { background: color-mix(in srgb, currentColor 10%, var(--card)); }
nav { position: sticky; top: 0; z-index: 2; display: flex; gap: 0 16px; padding: 4px 0; overflow-x: auto; white-space: nowrap;
  background: var(--page); border-bottom: 1px solid var(--line); scrollbar-width: thin; }
nav a { padding: 6px 0; color: var(--faint); font-size: 13px; text-decoration: none; }
nav a:hover { color: var(--ink); }
.source, .flag { display: inline-block; padding: 1px 8px; border-radius: 10px; font-size: 11.5px; font-weight: 400; text-decoration: none; }
.source { margin-left: 4px; color: var(--faint); }
.unreal { color: var(--unreal); }

.blocks { display: flex; flex-wrap: wrap; gap: 12px; margin-top: 8px; }
.blocks > * { flex: 1 1 350px; min-width: 0; }
.blocks > .answer, .blocks > .surface, .pairs > .plot { flex-basis: 440px; }
.blocks > .full { flex-basis: 100%; }
figure, .answer, .notice, details.table { padding: 14px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
${EDGE_RULES.join("\n")}
figure > .note, details > .note { margin-top: 8px; }

.answer h3 { margin: 6px 0 2px; font-size: 17px; }
dl { display: flex; flex-wrap: wrap; gap: 10px 26px; margin-top: 12px; }
dd b { font-size: 24px; font-weight: 600; letter-spacing: -.02em; }
dd small, td small { display: block; font-size: 11.5px; }
pre { margin-top: 12px; padding: 8px 10px; border-radius: 6px; background: var(--well);
  font: 12px/1.45 ui-monospace, Menlo, Consolas, monospace; white-space: pre-wrap; user-select: all; }
.flags { margin-top: 12px; line-height: 1.7; }
.notice { padding-block: 10px; }
.notice ul { padding-left: 18px; font-size: 13px; }
.notice li { margin-top: 3px; }
.notice summary { margin-top: 3px; color: var(--faint); font-size: 12.5px; }
.notice h3 small { margin-left: 6px; }

details.table { padding-block: 9px; }
.scroll { max-height: 620px; margin-top: 8px; overflow: auto; }
table { min-width: 100%; border-spacing: 0; font-size: 13px; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 6px 18px 6px 0; text-align: left; vertical-align: top; background: var(--card); }
th { position: sticky; top: 0; z-index: 1; vertical-align: bottom; color: var(--faint); font-size: 12px; font-weight: 600; border-bottom: 1px solid var(--line); }
td { white-space: nowrap; }
tr + tr td { border-top: 1px solid var(--line); }
tr > :last-child { padding-right: 0; }
td.long { min-width: 260px; white-space: normal; overflow-wrap: anywhere; }
td.bad { font-weight: 600; }
.n { text-align: right; }
.change { display: flex; justify-content: flex-end; align-items: center; gap: 12px; }
.change svg { flex: none; fill: currentColor; }
.change rect { fill: var(--line); }
.change path { fill: none; stroke: currentColor; stroke-width: 2; }

svg text { fill: var(--faint); font-size: 11px; text-anchor: middle; }
svg .y, svg .end { text-anchor: end; }
svg .start { text-anchor: start; }
svg .label { fill: var(--ink); stroke: var(--card); stroke-width: 3; paint-order: stroke; }
svg .grid { fill: none; stroke: var(--line); }
svg .upright, .change .upright { stroke: var(--faint); stroke-width: 1; stroke-dasharray: 3 3; }
.axis { margin: 6px 0 12px; font-size: 12px; }
.axis.x { margin: 0 14px 0 44px; text-align: center; }
.area { height: 220px; margin: 0 14px 24px 44px; }
.area svg { display: block; width: 100%; height: 100%; overflow: visible; }
.area path { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; vector-effect: non-scaling-stroke; }
.area .thin { stroke-width: 1.25; }
.area .specks { stroke-width: 4; }
.area circle { fill: currentColor; stroke: transparent; stroke-width: 10; }
.area .whisker { stroke: currentColor; stroke-width: 1.5; opacity: .6; }
.area circle.flawed { fill: var(--card); stroke: var(--bad); stroke-width: 2.5; }
.area path.flawed { stroke: var(--bad); stroke-width: 6; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 8px; padding: 0; list-style: none; font-size: 12px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 50%; background: currentColor; }
.legend .flawed { background: none; border: 2.5px solid var(--bad); }
.surface svg { display: block; width: 100%; max-width: 540px; margin: auto; user-select: none; touch-action: pan-y pinch-zoom; }
.surface svg[tabindex] { cursor: grab; }
.surface svg:not([tabindex]) + .note .keys { display: none; }
.surface polygon { stroke-width: .6; stroke-linejoin: round; }
.surface circle { fill: #fff; stroke: #1a1f29; }

@media (min-width: 800px) { nav { flex-wrap: wrap; } }
@media (max-width: 600px) {
  figure, .answer, .notice, details.table { padding-inline: 12px; }
  .surface text { font-size: 13px; }
}
@media print {
  nav { display: none; }
  .scroll { max-height: none; overflow: visible; }
  .plot, .surface, .answer { break-inside: avoid; }
  body { background: none; print-color-adjust: exact; }
}
`;
