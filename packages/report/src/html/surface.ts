import { type Point, surfaceMesh } from "@llmkit/charts";
import type { Surface } from "../model.js";
import { badges, escaped, html, Markup } from "./markup.js";
import { drawScene, FIRST_VIEW, SCENE_BOX, type Scene } from "./scene.js";

export function surfaceHtml({ title, sources, note, labels, points }: Surface): Markup {
  const mesh = surfaceMesh(points);
  const rounded = (point: Point): Point =>
    point.map((value) => Number(value.toFixed(3))) as [number, number, number];
  const safe = (text: string): string => html`${text}`.text;
  const scene: Scene = {
    ticks: mesh.ticks,
    points: mesh.points.map(rounded),
    facets: mesh.facets.map(({ corners, colour }) => ({ corners: corners.map(rounded), colour })),
    labels: labels.map(safe),
    hints: points.map(({ hint }) => safe(hint)),
  };
  return html`<figure class="surface"><figcaption>${title}${badges(sources)}</figcaption>
<svg viewBox="${SCENE_BOX}" role="img" aria-label="${labels[2]} over ${labels[0]} and ${labels[1]}" data-scene="${new Markup(escaped(JSON.stringify(scene)))}">${new Markup(drawScene(scene, FIRST_VIEW))}</svg>
<p class="note">${note} <span class="keys">Drag it, or use the arrow keys; Home or a double click resets it.</span></p></figure>`;
}
