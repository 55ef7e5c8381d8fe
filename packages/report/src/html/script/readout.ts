// A readout marks one point of a chart, and shows its values beside it. A screen reader reads them out.
import type { ChartReading } from "../readings.js";
import { browser, type PageElement, type PageEvent } from "./dom.js";

/** The gap between a point and its readout. */
const GAP = "12px";
/** Above this height in the chart, in percent from its top, the readout goes below its point. */
const TOP_MARGIN = 25;

export class Readout {
  readonly #chart: PageElement;
  readonly #cursor = browser.document.createElement("div");
  readonly #box = browser.document.createElement("div");

  /** Lets the chart take the focus. The readout hides on Escape, and when the focus or the mouse leaves the chart. */
  constructor(chart: PageElement) {
    this.#chart = chart;
    this.#cursor.className = "cursor";
    this.#box.className = "readout";
    this.#box.setAttribute("role", "status");
    chart.append(this.#cursor, this.#box);
    chart.tabIndex = 0;
    // With any other role, a screen reader keeps the arrow keys for itself.
    chart.setAttribute("role", "application");
    chart.addEventListener("blur", () => this.hide());
    // A finger leaves as soon as it is lifted, which is when the readout is read.
    chart.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && this.hide());
    // The browser cancels a touch that turns into scrolling the page.
    chart.addEventListener("pointercancel", () => this.hide());
    chart.addEventListener("keydown", ({ key }) => key === "Escape" && this.hide());
  }

  get isShown(): boolean {
    return this.#box.textContent !== "";
  }

  show([left, top, text]: ChartReading): void {
    for (const { style } of [this.#cursor, this.#box]) {
      style.left = `${left}%`;
      style.top = `${top}%`;
    }
    // Moving the box left by the same share of its own width keeps it inside the chart.
    const down = top < TOP_MARGIN ? GAP : `calc(-100% - ${GAP})`;
    this.#box.style.transform = `translate(${-left}%, ${down})`;
    this.#box.textContent = text;
  }

  hide(): void {
    this.#box.textContent = "";
  }

  /** Gives the index of the reading that is nearest to the pointer, so that a finger need not hit a dot. */
  indexNearest(readings: readonly ChartReading[], { clientX, clientY }: PageEvent): number {
    const { left, top, width, height } = this.#chart.getBoundingClientRect();
    return indexOfLeast(readings, ([x, y]) =>
      Math.hypot(left + (width * x) / 100 - clientX, top + (height * y) / 100 - clientY),
    );
  }
}

/** Of equals it takes the last, which in a chart is the one that is drawn on top. */
export function indexOfLeast<Item>(items: readonly Item[], sizeOf: (item: Item) => number): number {
  const sizes = items.map(sizeOf);
  return sizes.reduce((least, size, at) => (size <= sizes[least] ? at : least), 0);
}
