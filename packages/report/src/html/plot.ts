// Positions are in percent, so that a chart fills any width with no script while its text keeps its size.
import type { Mark, Plot, Series } from "../model.js";
import { MOST_SERIES } from "../series.js";
import { badges, html, Markup } from "./markup.js";
import { type Scale, scaleOf } from "./scale.js";

// Past this, marks lose their hints and whiskers, which keeps a long history small.
const MOST_DOTS = 100;
const MOST_LABELS = 12;

type Place = (x: number, y: number) => [number, number];

export function plotHtml({ title, sources, note, x, y, series, marks: uprights = [] }: Plot): Markup {
  const marks = series.flatMap(({ lines }) => lines.flat());
  const across = scaleOf(
    x,
    marks.map((mark) => mark.x),
  );
  const up = scaleOf(
    y,
    marks.flatMap((mark) => [mark.y, ...(marks.length <= MOST_DOTS && mark.range ? mark.range : [])]),
  );
  const place: Place = (x, y) => [across.place(x), 100 - up.place(y)];
  const labelOf = (label: string, { isLog }: Scale): string => (isLog ? `${label} (log scale)` : label);
  const classOf = ({ tone, colour }: Series, at: number): string =>
    tone ?? `s${(colour ?? at) % MOST_SERIES}`;
  const keys = [
    ...series.map(
      (each, at) => each.name !== "" && html`<li><i class="${classOf(each, at)}"></i>${each.name}</li>`,
    ),
    marks.some(({ flawed }) => flawed) && html`<li><i class="flawed"></i>failed or incomplete</li>`,
  ].filter(Boolean);
  return html`<figure class="plot"><figcaption>${title}${badges(sources)}</figcaption>
<div class="axis">${labelOf(y.label, up)}</div>
<div class="area"><svg role="img" aria-label="${title}: ${y.label} against ${x.label}">${[
    up.ticks.map(
      ({ at, label }) =>
        html`<line class="grid" x2="100%" y1="${100 - at}%" y2="${100 - at}%"/><text class="y" x="-8" y="${100 - at}%" dy=".35em">${label}</text>`,
    ),
    across.ticks.map(
      ({ at, label }) =>
        html`<line class="grid" y2="100%" x1="${at}%" x2="${at}%"/><text x="${at}%" y="100%" dy="17">${label}</text>`,
    ),
    uprights.map(
      ({ x, label }) =>
        html`<line class="upright" y2="100%" x1="${across.place(x)}%" x2="${across.place(x)}%"><title>${label}</title></line>`,
    ),
    series.map((each, at) => html`<g class="${classOf(each, at)}">${seriesHtml(each, place)}</g>`),
  ]}</svg></div>
<div class="axis x">${labelOf(x.label, across)}</div>${keys.length > 0 && html`<ul class="legend">${keys}</ul>`}${note && html`<p class="note">${note}</p>`}</figure>`;
}

function seriesHtml({ lines, dots, scattered }: Series, place: Place): Markup {
  const marks = lines.flat();
  const isDense = marks.length > MOST_DOTS;
  const pairOf = ({ x, y }: Mark): string =>
    place(x, y)
      .map((value) => Number(value.toFixed(2)))
      .join();
  const path = (kind: string, steps: string[]): Markup =>
    new Markup(`<path class="${kind}" d="${steps.join("")}"/>`);
  const specks = (kind: string, some: Mark[]): Markup =>
    path(
      `specks ${kind}`,
      some.map((mark) => `M${pairOf(mark)}h0`),
    );
  const stretched = [
    !scattered &&
      path(
        isDense || lines.length > 1 ? "thin" : "",
        lines.flatMap((line) => line.map((mark, at) => (at > 0 ? "L" : "M") + pairOf(mark))),
      ),
    isDense && scattered && specks("", marks),
    isDense &&
      specks(
        "flawed",
        marks.filter(({ flawed }) => flawed),
      ),
  ];
  const isLabelled = marks.filter(({ label }) => label).length <= MOST_LABELS;
  let labelled = [-100, -100];
  const dotOf = ({ x, y, range, label, hint, flawed }: Mark): Markup => {
    const [left, top] = place(x, y);
    const hasRoom =
      isLabelled &&
      label &&
      (Math.abs(left - labelled[0]) > 3 * label.length || Math.abs(top - labelled[1]) > 7);
    if (hasRoom) labelled = [left, top];
    const anchor = label && label.length > 5 && (left > 70 ? "end" : left < 30 && "start");
    return html`${[
      range &&
        html`<line class="whisker" x1="${left}%" x2="${left}%" y1="${place(x, range[0])[1]}%" y2="${place(x, range[1])[1]}%"/>`,
      html`<circle${flawed && html` class="flawed"`} cx="${left}%" cy="${top}%" r="${marks.length > 30 && !flawed ? 2.5 : 4}"><title>${hint}</title></circle>`,
      hasRoom &&
        html`<text class="label ${anchor}" x="${left}%" y="${top}%" dy="-9">${label.length > 24 ? `${label.slice(0, 23)}…` : label}</text>`,
    ]}`;
  };
  return html`<svg viewBox="0 0 100 100" preserveAspectRatio="none">${stretched}</svg>${dots && !isDense && marks.map(dotOf)}`;
}
