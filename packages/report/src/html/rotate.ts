// The page's script. It turns each surface by pointer and by keyboard.
import { drawScene, FIRST_VIEW, type View } from "./scene.js";

// Declared here, because the DOM's own types would leak into every package that is checked with this one.
interface PageEvent {
  key: string;
  altKey: boolean;
  pointerId: number;
  clientX: number;
  clientY: number;
  preventDefault(): void;
}
interface PageElement {
  dataset: { scene: string };
  innerHTML: string;
  tabIndex: number;
  addEventListener(type: string, listener: (event: PageEvent) => void): void;
  setPointerCapture(pointerId: number): void;
}
declare const document: { querySelectorAll(selector: string): Iterable<PageElement> };
declare function requestAnimationFrame(draw: () => void): void;

const RADIANS_A_PIXEL = 0.01;
const STEP = Math.PI / 24;
const keys = new Map([
  ["ArrowLeft", [-STEP, 0]],
  ["ArrowRight", [STEP, 0]],
  ["ArrowUp", [0, -STEP]],
  ["ArrowDown", [0, STEP]],
]);

for (const svg of document.querySelectorAll("svg[data-scene]")) {
  const scene = JSON.parse(svg.dataset.scene);
  let view = FIRST_VIEW;
  let drawn = view;
  let held: PageEvent | undefined;
  const show = (next: View): void => {
    view = next;
    requestAnimationFrame(() => {
      if (drawn !== view) svg.innerHTML = drawScene(scene, view);
      drawn = view;
    });
  };
  const move = (turn: number, tilt: number): void =>
    show({ turn: view.turn + turn, tilt: Math.max(0.05, Math.min(1.4, view.tilt + tilt)) });

  svg.tabIndex = 0;
  svg.addEventListener("pointerdown", (event) => {
    held = event;
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    if (held?.pointerId !== event.pointerId) return;
    move(RADIANS_A_PIXEL * (event.clientX - held.clientX), RADIANS_A_PIXEL * (event.clientY - held.clientY));
    held = event;
  });
  svg.addEventListener("lostpointercapture", () => {
    held = undefined;
  });
  svg.addEventListener("dblclick", () => show(FIRST_VIEW));
  svg.addEventListener("keydown", (event) => {
    const step = keys.get(event.key);
    // Alt and an arrow is the browser's Back.
    if (event.altKey || (!step && event.key !== "Home")) return;
    event.preventDefault();
    if (step) move(step[0], step[1]);
    else show(FIRST_VIEW);
  });
}
