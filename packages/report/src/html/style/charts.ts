// The style of plots and surfaces, and of the readout that shows the values of one of their points.
import { LABEL_FONT_SIZE } from "../surface-labels.js";

export const CHART_STYLE = `
svg text { fill: var(--faint); font-size: 11px; text-anchor: middle; }
svg .y, svg .end { text-anchor: end; }
svg .start { text-anchor: start; }
svg .label { fill: var(--ink); stroke: var(--card); stroke-width: 3; paint-order: stroke; }
svg .of-ring { font-weight: 600; }
svg .of-line { fill: var(--bad); }
svg .grid { fill: none; stroke: var(--line); }
svg .upright, .change .upright { stroke: var(--faint); stroke-width: 1; stroke-dasharray: 3 3; }
svg .limit { stroke: var(--bad); stroke-width: 1.25; stroke-dasharray: 6 4; }
.axis { margin: 6px 0 12px; font-size: 12px; }
.axis.x { margin: 0 14px 0 44px; text-align: center; }

.chart { position: relative; touch-action: pan-y pinch-zoom; user-select: none; -webkit-tap-highlight-color: transparent; }
.area { height: 220px; margin: 0 14px 24px 44px; }
.area > svg { display: block; width: 100%; height: 100%; overflow: visible; }
.area svg svg { overflow: visible; }
.area path { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; vector-effect: non-scaling-stroke; }
.area .thin { stroke-width: 1.25; }
.area .dashed path:not(.specks) { stroke-dasharray: 4 5; }
.area .specks { stroke-width: 4; }
.area circle { fill: currentColor; stroke: transparent; stroke-width: 10; }
.area .whisker { stroke: currentColor; stroke-width: 1.5; opacity: .6; }
.area circle.flawed { fill: var(--card); stroke: var(--bad); stroke-width: 2.5; }
.area circle.ring { fill: none; stroke: currentColor; stroke-width: 1.5; }
.area path.flawed { stroke: var(--bad); stroke-width: 6; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 8px; padding: 0; list-style: none; font-size: 12px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 50%; background: currentColor; }
.legend .line { width: 16px; height: 4px; border-top: 3px solid; border-radius: 0; background: none; vertical-align: middle; }
.legend .dashed { border-top-style: dashed; }
.legend .flawed { background: none; border: 2.5px solid var(--bad); }

.surface .chart { max-width: 540px; margin: 4px auto; outline-offset: -2px; }
.surface .chart svg { display: block; width: 100%; overflow: visible; }
.surface .chart text { font-size: ${LABEL_FONT_SIZE}px; }
.surface .chart[tabindex] { cursor: grab; }
.surface polygon { stroke-width: .6; stroke-linejoin: round; }
.surface circle { fill: #fff; stroke: #1a1f29; }
.colour-key { display: grid; grid-template-columns: auto 1fr auto; gap: 2px 8px; align-items: center; max-width: 320px; margin: auto;
  color: var(--faint); font-size: 12px; text-align: center; }
.colour-key svg { width: 100%; height: 10px; shape-rendering: crispEdges; }
.colour-key > :last-child { grid-column: 1 / -1; }

/* The script's readout replaces the browser's own tooltips. */
.scripted .chart svg { pointer-events: none; }
.cursor, .readout { position: absolute; pointer-events: none; }
.cursor { width: 14px; height: 14px; margin: -7px; border: 2px solid var(--ink); border-radius: 50%; }
.readout { z-index: 1; width: max-content; max-width: 100%; padding: 4px 8px; border-radius: 6px; background: var(--ink); color: var(--card);
  font-size: 12px; }
.readout:empty { padding: 0; }
.cursor:has(+ .readout:empty) { display: none; }
`;
