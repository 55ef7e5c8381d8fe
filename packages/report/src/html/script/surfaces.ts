// Turns a surface by pointer and by keyboard, and reads out its points. A tap or a hovering mouse reads the nearest
// point, and Shift with an arrow key steps through them.
import { drawSurface, FIRST_VIEW, type LabelledMesh, surfaceReadings, type View } from "../surface-view.js";
import { browser, type PageElement, type PageEvent } from "./dom.js";
import { Readout } from "./readout.js";

const RADIANS_PER_PIXEL = 0.01;
const RADIANS_PER_KEY = Math.PI / 24;
// The eye stays above the floor, and short of straight above it.
const MIN_TILT = 0.05;
const MAX_TILT = 1.4;

/** For each arrow key: how it turns the surface, and how far it steps through the points with Shift. */
const ARROW_KEYS = new Map<string, View & { step: number }>([
  ["ArrowLeft", { turn: -RADIANS_PER_KEY, tilt: 0, step: -1 }],
  ["ArrowRight", { turn: RADIANS_PER_KEY, tilt: 0, step: 1 }],
  ["ArrowUp", { turn: 0, tilt: -RADIANS_PER_KEY, step: -1 }],
  ["ArrowDown", { turn: 0, tilt: RADIANS_PER_KEY, step: 1 }],
]);

export function makeRotatable(chart: PageElement): void {
  const svg = chart.querySelector("svg");
  const mesh: LabelledMesh = JSON.parse(svg.dataset.mesh);
  const pointCount = mesh.points.length;
  const readout = new Readout(chart);
  let view = FIRST_VIEW;
  let drawnView = view;
  let pointIndex = 0;
  /** The last event of the pointer that is dragging, if one is. */
  let lastDrag: PageEvent | undefined;

  function readPoint(index: number): void {
    pointIndex = index;
    readout.show(surfaceReadings(mesh, view)[index]);
  }

  function readNearestPoint(event: PageEvent): void {
    readPoint(readout.indexNearest(surfaceReadings(mesh, view), event));
  }

  function setView(next: View): void {
    view = next;
    if (readout.isShown) readPoint(pointIndex);
    // Several events can come within one frame, and only the last view is drawn.
    browser.requestAnimationFrame(() => {
      if (drawnView !== view) svg.innerHTML = drawSurface(mesh, view);
      drawnView = view;
    });
  }

  function rotateBy({ turn, tilt }: View): void {
    setView({ turn: view.turn + turn, tilt: Math.max(MIN_TILT, Math.min(MAX_TILT, view.tilt + tilt)) });
  }

  chart.addEventListener("focus", () => readPoint(pointIndex));
  chart.addEventListener("pointerdown", (event) => {
    lastDrag = event;
    chart.setPointerCapture(event.pointerId);
    readNearestPoint(event);
  });
  chart.addEventListener("pointermove", (event) => {
    if (!lastDrag) return readNearestPoint(event);
    if (lastDrag.pointerId !== event.pointerId) return;
    rotateBy({
      turn: RADIANS_PER_PIXEL * (event.clientX - lastDrag.clientX),
      tilt: RADIANS_PER_PIXEL * (event.clientY - lastDrag.clientY),
    });
    lastDrag = event;
  });
  chart.addEventListener("lostpointercapture", () => {
    lastDrag = undefined;
  });
  chart.addEventListener("dblclick", () => setView(FIRST_VIEW));
  chart.addEventListener("keydown", (event) => {
    const arrow = ARROW_KEYS.get(event.key);
    // Alt with an arrow key is the browser's Back or Forward.
    if (event.altKey || (!arrow && event.key !== "Home")) return;
    event.preventDefault();
    if (!arrow) setView(FIRST_VIEW);
    else if (event.shiftKey) readPoint((pointIndex + arrow.step + pointCount) % pointCount);
    else rotateBy(arrow);
  });
}
