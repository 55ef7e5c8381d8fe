// Writes a surface's figure. It is drawn once here, so that it shows without scripts, and it carries its mesh in
// an attribute, from which the page's script draws it again at other angles.
import { type ColourKey, type Point, surfaceMesh } from "@llmkit/charts";
import { formatFigure, oneLine } from "../format.js";
import type { Surface } from "../outline-types.js";
import { html, jsonAttribute, Markup, sourceBadges } from "./markup.js";
import { drawSurface, FIRST_VIEW, type LabelledMesh, VIEW_BOX } from "./surface-view.js";

/** A longer name would not fit beside its axis. */
const MAX_AXIS_NAME_LENGTH = 40;
const HELP =
  "Drag it or use the arrow keys to turn it; Home or a double click resets it. Tap a point to read it, or use Shift with the arrow keys.";

export function surfaceHtml({ title, sources, note, labels, points }: Surface): Markup {
  const { ticks, points: meshPoints, facets, colourKey } = surfaceMesh(points);
  const mesh: LabelledMesh = {
    ticks,
    points: meshPoints.map(roundPoint),
    facets: facets.map(({ corners, colour }) => ({ corners: corners.map(roundPoint), colour })),
    labels: [labels.x, labels.y, labels.z].map((label) => oneLine(label, MAX_AXIS_NAME_LENGTH)),
    hints: points.map(({ hint }) => oneLine(hint)),
  };
  const drawing = new Markup(drawSurface(mesh, FIRST_VIEW));
  const description = `${labels.z} over ${labels.x} and ${labels.y}`;
  return html`<figure class="surface"><figcaption>${title}${sourceBadges(sources)}</figcaption>
<div class="chart" aria-label="${description}"><svg viewBox="${VIEW_BOX}" role="img" aria-label="${description}" data-mesh="${jsonAttribute(mesh)}">${drawing}</svg></div>
${colourKeyHtml(colourKey, labels.z)}
<p class="note">${note} <span class="needs-script">${HELP}</span></p></figure>`;
}

function colourKeyHtml({ colours, low, high }: ColourKey, label: string): Markup {
  const bands = colours.map((colour, at) => html`<rect x="${at}" width="1" height="1" fill="${colour}"/>`);
  const bar = html`<svg viewBox="0 0 ${colours.length} 1" preserveAspectRatio="none" aria-hidden="true">${bands}</svg>`;
  return html`<div class="colour-key"><span>${formatFigure(low)}</span>${bar}<span>${formatFigure(high)}</span><span>${label}</span></div>`;
}

/** Three decimals are finer than a pixel, and keep the page small. */
function roundPoint([x, y, z]: Point): Point {
  const round = (value: number): number => Number(value.toFixed(3));
  return [round(x), round(y), round(z)];
}
