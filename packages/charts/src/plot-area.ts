// Draws what lies between a line chart's axes: the grid with its tick labels, the lines and the dots. Every line
// chart in llmkit is drawn here, both `lineChart`'s pictures and the report's HTML figures.
//
// The elements have classes and no colours, so the caller's CSS styles them. Without a `size`, positions are in
// percent, so that a page can stretch the chart to any width with no script while its text keeps its size.
import type { Scale } from "./axis.js";
import { type Place, placeLabels, type WantedLabel } from "./plot-labels.js";
import { escapeText, formatCoordinate } from "./svg.js";

/** A series with more points gets no dots, hints or whiskers, which keeps a long history small. */
export const MAX_PLOT_DOTS = 100;
/** A series with more points gets small dots. */
const MAX_LARGE_DOTS = 30;
const LARGE_DOT_RADIUS = 4;
const SMALL_DOT_RADIUS = 2.5;
const RING_RADIUS = 8;
/** How far a label's baseline lies below its middle. */
const BASELINE_DROP = 4;
/** A series with more labels shows only those of its ringed points. */
const MAX_LABELS = 24;

export interface PlotArea {
  /** Positions run from 0 at the left to 100 at the right. */
  xScale: Scale;
  /** Positions run from 0 at the bottom to 100 at the top. */
  yScale: Scale;
  series: readonly PlotSeries[];
  verticalLines?: readonly { x: number; label: string }[];
  /** Each is drawn with the class `limit`, and has its label written at its left end. */
  horizontalLines?: readonly { y: number; label: string }[];
  /** The area's size in pixels. Default: the area fills the `<svg>` that it is put in. */
  size?: { width: number; height: number };
}

export interface PlotSeries {
  /** The class of the group that holds the series, by which CSS colours it. */
  className: string;
  /** Each line joins its points in the order given. */
  lines: readonly (readonly PlotPoint[])[];
  hasDots?: boolean;
  /** Draws no line between the points. */
  isScatter?: boolean;
}

export interface PlotPoint {
  x: number;
  y: number;
  /** The ends of a vertical whisker through the point, the lower first. */
  range?: [number, number];
  /** Written beside the point, if there is room. */
  label?: string;
  /** Shown on hover. */
  hint?: string;
  /** Gives the point the class `flawed`, and keeps it visible in a dense series. */
  isFlawed?: boolean;
  /** Draws a circle of the class `ring` around the point, and gives its label the first choice of room. */
  isRinged?: boolean;
}

/** Gives SVG elements. The tick labels lie outside the area, to its left and below it. */
export function drawPlotArea(area: PlotArea): string {
  const { xScale, yScale, series, verticalLines = [], horizontalLines = [] } = area;
  const right = toX(area, 100);
  const bottom = toY(area, 100);
  const horizontalGrid = yScale.ticks.map(({ at, label }) => {
    const y = toY(area, 100 - at);
    const line = `<line class="grid" x2="${right}" y1="${y}" y2="${y}"/>`;
    return `${line}<text class="y" x="-8" y="${y}" dy=".35em">${escapeText(label)}</text>`;
  });
  const verticalGrid = xScale.ticks.map(({ at, label }) => {
    const x = toX(area, at);
    const line = `<line class="grid" y2="${bottom}" x1="${x}" x2="${x}"/>`;
    return `${line}<text x="${x}" y="${bottom}" dy="17">${escapeText(label)}</text>`;
  });
  const markers = verticalLines.map((line) => {
    const x = toX(area, xScale.place(line.x));
    return `<line class="upright" y2="${bottom}" x1="${x}" x2="${x}"><title>${escapeText(line.label)}</title></line>`;
  });
  const limits = horizontalLines.map((line) => {
    const y = toY(area, 100 - yScale.place(line.y));
    return `<line class="limit" x2="${right}" y1="${y}" y2="${y}"/>`;
  });
  return [
    ...horizontalGrid,
    ...verticalGrid,
    ...markers,
    ...limits,
    ...series.map((each) => drawSeries(area, each)),
    ...drawLabels(area),
  ].join("");
}

function drawSeries(area: PlotArea, { className, lines, hasDots, isScatter }: PlotSeries): string {
  const points = lines.flat();
  const isDense = points.length > MAX_PLOT_DOTS;
  const paths: string[] = [];
  if (!isScatter) paths.push(drawLines(area, lines, isDense || lines.length > 1 ? "thin" : ""));
  if (isDense) {
    if (isScatter) paths.push(drawSpecks(area, points, ""));
    const flawed = points.filter(({ isFlawed }) => isFlawed);
    paths.push(drawSpecks(area, flawed, "flawed"));
  }
  // A path cannot have coordinates in percent, so it gets a box of 100 by 100 that stretches with the area.
  const pathBox = area.size
    ? paths.join("")
    : `<svg viewBox="0 0 100 100" preserveAspectRatio="none">${paths.join("")}</svg>`;
  const dots = hasDots && !isDense ? drawDots(area, points) : "";
  return `<g class="${escapeText(className)}">${pathBox}${dots}</g>`;
}

function drawLines(area: PlotArea, lines: PlotSeries["lines"], className: string): string {
  const steps = lines.flatMap((line) =>
    line.map((point, at) => (at > 0 ? "L" : "M") + toPathPair(area, point)),
  );
  return `<path class="${className}" d="${steps.join("")}"/>`;
}

/** A speck is a stroke of no length, which a round cap turns into a dot. It takes far fewer bytes than a circle. */
function drawSpecks(area: PlotArea, points: PlotPoint[], className: string): string {
  const steps = points.map((point) => `M${toPathPair(area, point)}h0`);
  return `<path class="specks ${className}" d="${steps.join("")}"/>`;
}

function drawDots(area: PlotArea, points: PlotPoint[]): string {
  const elements: string[] = [];
  for (const { x, y, range, hint = "", isFlawed, isRinged } of points) {
    const place = placeOf(area, x, y);
    const centreX = toX(area, place.left);
    const centre = `cx="${centreX}" cy="${toY(area, place.top)}"`;
    if (range) {
      const [y1, y2] = range.map((end) => toY(area, placeOf(area, x, end).top));
      elements.push(`<line class="whisker" x1="${centreX}" x2="${centreX}" y1="${y1}" y2="${y2}"/>`);
    }
    if (isRinged) elements.push(`<circle class="ring" ${centre} r="${RING_RADIUS}"/>`);
    const radius = points.length > MAX_LARGE_DOTS && !isFlawed ? SMALL_DOT_RADIUS : LARGE_DOT_RADIUS;
    const attributes = `${isFlawed ? ' class="flawed"' : ""} ${centre} r="${radius}"`;
    elements.push(`<circle${attributes}><title>${escapeText(hint)}</title></circle>`);
  }
  return elements.join("");
}

/** Labels are drawn last, so that no line covers one. */
function drawLabels(area: PlotArea): string[] {
  const { yScale, series, horizontalLines = [] } = area;
  const dotsBySeries = series.map(dottedPoints);
  const points = dotsBySeries.flatMap(labelledPoints);
  const labelOf = ({ x, y, label = "", isRinged }: PlotPoint): WantedLabel => ({
    ...placeOf(area, x, y),
    text: label,
    kind: isRinged ? "ring" : "dot",
  });
  const wanted: WantedLabel[] = [
    ...points.filter(({ isRinged }) => isRinged).map(labelOf),
    ...horizontalLines.map(
      ({ y, label }): WantedLabel => ({ left: 0, top: 100 - yScale.place(y), text: label, kind: "line" }),
    ),
    ...points.filter(({ isRinged }) => !isRinged).map(labelOf),
  ];
  const dots = dotsBySeries.flat().map(({ x, y }) => placeOf(area, x, y));
  return placeLabels(wanted, dots).map(({ left, top, text, kind, anchor, dx, dy }) => {
    const position = `x="${toX(area, left)}" y="${toY(area, top)}" dx="${dx}" dy="${dy + BASELINE_DROP}"`;
    return `<text class="label of-${kind} ${anchor}" ${position}>${escapeText(text)}</text>`;
  });
}

function dottedPoints({ lines, hasDots }: PlotSeries): PlotPoint[] {
  const points = lines.flat();
  return hasDots && points.length <= MAX_PLOT_DOTS ? points : [];
}

function labelledPoints(points: PlotPoint[]): PlotPoint[] {
  const labelled = points.filter(({ label }) => label);
  return labelled.length <= MAX_LABELS ? labelled : labelled.filter(({ isRinged }) => isRinged);
}

function placeOf({ xScale, yScale }: PlotArea, x: number, y: number): Place {
  return { left: xScale.place(x), top: 100 - yScale.place(y) };
}

function toX({ size }: PlotArea, percent: number): string {
  return toLength(percent, size?.width);
}

function toY({ size }: PlotArea, percent: number): string {
  return toLength(percent, size?.height);
}

function toLength(percent: number, fullPixels: number | undefined): string {
  if (fullPixels === undefined) return `${formatCoordinate(percent)}%`;
  return formatCoordinate((percent * fullPixels) / 100);
}

function toPathPair(area: PlotArea, { x, y }: PlotPoint): string {
  const { left, top } = placeOf(area, x, y);
  if (area.size) return `${toX(area, left)},${toY(area, top)}`;
  return `${Number(left.toFixed(2))},${Number(top.toFixed(2))}`;
}
