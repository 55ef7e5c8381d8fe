// Writes a surface's figure. It is drawn once here, so that it shows without scripts, and it carries its mesh in
// an attribute, from which the page's script draws it again at other angles.
import { type Point, surfaceMesh } from "@llmkit/charts";
import type { Surface } from "../outline-types.js";
import { escapeHtml, html, Markup, sourceBadges } from "./markup.js";
import { drawSurface, FIRST_VIEW, type LabelledMesh, VIEW_BOX } from "./surface-view.js";

export function surfaceHtml({ title, sources, note, labels, points }: Surface): Markup {
  const { ticks, points: meshPoints, facets } = surfaceMesh(points);
  const escapeLabel = (text: string): string => html`${text}`.text;
  const mesh: LabelledMesh = {
    ticks,
    points: meshPoints.map(roundPoint),
    facets: facets.map(({ corners, colour }) => ({ corners: corners.map(roundPoint), colour })),
    labels: [labels.x, labels.y, labels.z].map(escapeLabel),
    hints: points.map(({ hint }) => escapeLabel(hint)),
  };
  // The `html` tag would truncate text that is this long.
  const meshJson = new Markup(escapeHtml(JSON.stringify(mesh)));
  const drawing = new Markup(drawSurface(mesh, FIRST_VIEW));
  return html`<figure class="surface"><figcaption>${title}${sourceBadges(sources)}</figcaption>
<svg viewBox="${VIEW_BOX}" role="img" aria-label="${labels.z} over ${labels.x} and ${labels.y}" data-mesh="${meshJson}">${drawing}</svg>
<p class="note">${note} <span class="keys">Drag it, or use the arrow keys; Home or a double click resets it.</span></p></figure>`;
}

/** Three decimals are finer than a pixel, and keep the page small. */
function roundPoint([x, y, z]: Point): Point {
  const round = (value: number): number => Number(value.toFixed(3));
  return [round(x), round(y), round(z)];
}
