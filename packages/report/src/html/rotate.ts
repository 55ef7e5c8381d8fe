// The page's script. It turns each surface by pointer and by keyboard.
import { drawSurface, FIRST_VIEW, type View } from "./surface-view.js";

// The browser's types are declared here, because the DOM's own types would leak into every package that is checked with this one.
interface PageEvent {
  key: string;
  altKey: boolean;
  pointerId: number;
  clientX: number;
  clientY: number;
  preventDefault(): void;
}
interface PageElement {
  dataset: { mesh: string };
  innerHTML: string;
  tabIndex: number;
  addEventListener(type: string, listener: (event: PageEvent) => void): void;
  setPointerCapture(pointerId: number): void;
}
declare const document: { querySelectorAll(selector: string): Iterable<PageElement> };
declare function requestAnimationFrame(draw: () => void): void;

const RADIANS_PER_PIXEL = 0.01;
const RADIANS_PER_KEY = Math.PI / 24;
// The eye stays above the floor, and short of straight above it.
const MIN_TILT = 0.05;
const MAX_TILT = 1.4;

const KEY_ROTATIONS = new Map<string, View>([
  ["ArrowLeft", { turn: -RADIANS_PER_KEY, tilt: 0 }],
  ["ArrowRight", { turn: RADIANS_PER_KEY, tilt: 0 }],
  ["ArrowUp", { turn: 0, tilt: -RADIANS_PER_KEY }],
  ["ArrowDown", { turn: 0, tilt: RADIANS_PER_KEY }],
]);

function makeRotatable(svg: PageElement): void {
  const mesh = JSON.parse(svg.dataset.mesh);
  let view = FIRST_VIEW;
  let drawnView = view;
  /** The last event of the pointer that is dragging, if one is. */
  let lastDrag: PageEvent | undefined;

  function setView(next: View): void {
    view = next;
    // Several events can come within one frame, and only the last view is drawn.
    requestAnimationFrame(() => {
      if (drawnView !== view) svg.innerHTML = drawSurface(mesh, view);
      drawnView = view;
    });
  }

  function rotateBy({ turn, tilt }: View): void {
    setView({ turn: view.turn + turn, tilt: Math.max(MIN_TILT, Math.min(MAX_TILT, view.tilt + tilt)) });
  }

  svg.tabIndex = 0;
  svg.addEventListener("pointerdown", (event) => {
    lastDrag = event;
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    if (lastDrag?.pointerId !== event.pointerId) return;
    rotateBy({
      turn: RADIANS_PER_PIXEL * (event.clientX - lastDrag.clientX),
      tilt: RADIANS_PER_PIXEL * (event.clientY - lastDrag.clientY),
    });
    lastDrag = event;
  });
  svg.addEventListener("lostpointercapture", () => {
    lastDrag = undefined;
  });
  svg.addEventListener("dblclick", () => setView(FIRST_VIEW));
  svg.addEventListener("keydown", (event) => {
    const rotation = KEY_ROTATIONS.get(event.key);
    // Alt with an arrow key is the browser's Back or Forward.
    if (event.altKey || (!rotation && event.key !== "Home")) return;
    event.preventDefault();
    if (rotation) rotateBy(rotation);
    else setView(FIRST_VIEW);
  });
}

for (const svg of document.querySelectorAll("svg[data-mesh]")) makeRotatable(svg);
