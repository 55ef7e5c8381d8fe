// Writes a plot's caption, axis labels and legend around the plot area, which @llmkit/charts draws.
import { drawPlotArea, MAX_PLOT_DOTS, type PlotPoint } from "@llmkit/charts";
import { oneLine } from "../format.js";
import { MAX_SERIES } from "../legend.js";
import type { Axis, Plot, Series } from "../outline-types.js";
import { type Content, html, Markup, noteParagraph, sourceBadges } from "./markup.js";
import { type AxisScale, scaleOf } from "./scale.js";

export function plotHtml({ title, sources, note, x, y, series, verticalLines = [] }: Plot): Markup {
  const points = series.flatMap(({ lines }) => lines.flat());
  const xValues = points.map((point) => point.x);
  const yValues = points.map((point) => point.y);
  // The y axis makes room for the whiskers, unless there are too many points for whiskers to be drawn.
  const whiskerEnds = points.length <= MAX_PLOT_DOTS ? points.flatMap(({ range = [] }) => range) : [];
  const xScale = scaleOf(x, xValues);
  const yScale = scaleOf(y, [...yValues, ...whiskerEnds]);
  const area = drawPlotArea({
    xScale,
    yScale,
    series: series.map((each, at) => ({
      className: colourClass(each, at),
      lines: each.lines.map((line) => line.map(withOneLineTexts)),
      hasDots: each.hasDots,
      isScatter: each.isScatter,
    })),
    verticalLines: verticalLines.map((line) => ({ x: line.x, label: oneLine(line.label) })),
  });
  return html`<figure class="plot"><figcaption>${title}${sourceBadges(sources)}</figcaption>
<div class="axis">${axisLabel(y, yScale)}</div>
<div class="area"><svg role="img" aria-label="${title}: ${y.label} against ${x.label}">${new Markup(area)}</svg></div>
<div class="axis x">${axisLabel(x, xScale)}</div>${legendHtml(series, points)}${noteParagraph(note)}</figure>`;
}

function withOneLineTexts(point: PlotPoint): PlotPoint {
  const { label, hint } = point;
  return { ...point, label: label && oneLine(label), hint: hint && oneLine(hint) };
}

function axisLabel({ label }: Axis, { isLog }: AxisScale): string {
  return isLog ? `${label} (log scale)` : label;
}

/** The page's style has a class for each tone, and `s0` to `s7` for the palette. */
function colourClass({ tone, colourIndex }: Series, position: number): string {
  return tone ?? `s${(colourIndex ?? position) % MAX_SERIES}`;
}

function legendHtml(series: Series[], points: PlotPoint[]): Content {
  const items = series.flatMap((each, at) =>
    each.name === "" ? [] : html`<li><i class="${colourClass(each, at)}"></i>${each.name}</li>`,
  );
  if (points.some(({ isFlawed }) => isFlawed)) {
    items.push(html`<li><i class="flawed"></i>failed or incomplete</li>`);
  }
  return items.length > 0 && html`<ul class="legend">${items}</ul>`;
}
