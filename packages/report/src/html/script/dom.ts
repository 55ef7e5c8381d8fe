// The few parts of the browser that the page's script uses. They are declared here, because the DOM's own types
// would leak into every package that is checked with this one.

export interface PageEvent {
  key: string;
  altKey: boolean;
  shiftKey: boolean;
  pointerId: number;
  pointerType: string;
  clientX: number;
  clientY: number;
  preventDefault(): void;
}

export interface PageElement {
  className: string;
  dataset: Record<string, string>;
  innerHTML: string;
  textContent: string;
  tabIndex: number;
  style: Record<"left" | "top" | "transform", string>;
  addEventListener(type: string, listener: (event: PageEvent) => void): void;
  append(...children: PageElement[]): void;
  getBoundingClientRect(): { left: number; top: number; width: number; height: number };
  querySelector(selector: string): PageElement;
  setAttribute(name: string, value: string): void;
  setPointerCapture(pointerId: number): void;
}

interface Browser {
  document: {
    body: PageElement;
    createElement(tag: string): PageElement;
    execCommand(command: "copy"): boolean;
    querySelectorAll(selector: string): Iterable<PageElement>;
  };
  navigator: { clipboard: { writeText(text: string): Promise<void> } };
  getSelection(): { selectAllChildren(element: PageElement): void };
  requestAnimationFrame(draw: () => void): void;
}

export const browser = globalThis as unknown as Browser;
