// Writes a plot's caption, axis labels and legend around the plot area, which @llmkit/charts draws.
import { drawPlotArea, MAX_PLOT_DOTS, type PlotPoint } from "@llmkit/charts";
import { joinPresent, oneLine } from "../format.js";
import { COLOUR_COUNT } from "../legend.js";
import type { Axis, Plot, Series } from "../outline-types.js";
import { type Content, html, jsonAttribute, Markup, sourceBadges } from "./markup.js";
import { plotReadings } from "./readings.js";
import { type AxisScale, scaleOf } from "./scale.js";
import { noteParagraph, prose } from "./text.js";

export function plotHtml(plot: Plot): Markup {
  const { title, sources, note, x, y, series, verticalLines = [], limit } = plot;
  const points = series.flatMap(({ lines }) => lines.flat());
  const xValues = points.map((point) => point.x);
  const yValues = points.map((point) => point.y);
  // The y axis makes room for the whiskers, unless there are too many points for whiskers to be drawn.
  const whiskerEnds = points.length <= MAX_PLOT_DOTS ? points.flatMap(({ range = [] }) => range) : [];
  const xScale = scaleOf(x, xValues);
  const limits = limit ? [limit] : [];
  const yScale = scaleOf(y, [...yValues, ...whiskerEnds, ...limits.map((each) => each.y)]);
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
    horizontalLines: limits,
  });
  const description = `${title}: ${y.label} against ${x.label}`;
  const readings = jsonAttribute(plotReadings(plot, xScale, yScale));
  return html`<figure class="plot"><figcaption>${title}${sourceBadges(sources)}</figcaption>
<div class="axis">${prose(axisLabel(y, yScale))}</div>
<div class="chart area" aria-label="${description}" data-readings="${readings}"><svg role="img" aria-label="${description}">${new Markup(area)}</svg></div>
<div class="axis x">${axisLabel(x, xScale)}</div>${legendHtml(series, points)}${noteParagraph(note)}</figure>`;
}

function withOneLineTexts(point: PlotPoint): PlotPoint {
  const { label, hint } = point;
  return { ...point, label: label && oneLine(label), hint: hint && oneLine(hint) };
}

function axisLabel({ label }: Axis, { isLog }: AxisScale): string {
  return isLog ? `${label}, log scale` : label;
}

/** The page's style has a class for each tone, and `s0` to `s7` for the palette. When those are used up, lines are dashed. */
function colourClass({ tone, colourIndex }: Series, position: number): string {
  if (tone) return tone;
  const index = colourIndex ?? position;
  return joinPresent([`s${index % COLOUR_COUNT}`, index >= COLOUR_COUNT && "dashed"], " ");
}

function legendHtml(series: Series[], points: PlotPoint[]): Content {
  const items = series.flatMap((each, at) =>
    each.name === ""
      ? []
      : html`<li><i class="${colourClass(each, at)}${!each.hasDots && " line"}"></i>${each.name}</li>`,
  );
  if (points.some(({ isFlawed }) => isFlawed)) {
    items.push(html`<li><i class="flawed"></i>failed or incomplete</li>`);
  }
  return items.length > 0 && html`<ul class="legend">${items}</ul>`;
}
