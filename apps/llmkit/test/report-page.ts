// Opens a report in Chromium, and measures what a reader sees of it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
export const DESKTOP = { viewport: { width: 1280, height: 800 }, hasTouch: true };

/** Writes the config of an 8B Llama into `folder`/model. */
export function writeModel(folder: string) {
  const config = {
    model_type: "llama",
    hidden_size: 4096,
    intermediate_size: 14336,
    num_hidden_layers: 32,
    num_attention_heads: 32,
    num_key_value_heads: 8,
    vocab_size: 128256,
    max_position_embeddings: 32768,
    torch_dtype: "bfloat16",
  };
  mkdirSync(join(folder, "model"));
  writeFileSync(join(folder, "model", "config.json"), JSON.stringify(config));
}

/** `trouble` collects the page's errors, and whatever it asks for beyond its own file. */
export async function openReport(browser, folder: string, options = {}) {
  const page = await browser.newPage({ offline: true, ...options });
  const url = pathToFileURL(join(folder, "report.html")).href;
  const trouble: string[] = [];
  page.on("request", (request) => request.url() !== url && trouble.push(request.url()));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  await page.goto(url);
  return { page, trouble };
}

/** The first figure in a section whose caption has this text. */
export function figureOf(page, section: string, title: string) {
  return page.locator(`#${section} figure`, { has: page.locator("figcaption", { hasText: title }) }).first();
}

export function unfoldAll(page) {
  return page.locator("details").evaluateAll((all) => all.map((each) => each.setAttribute("open", "")));
}

/** Drags a finger sideways from the middle of an element. */
export async function swipe(element, pixels: number) {
  await element.evaluate((each) => each.scrollIntoView({ block: "center" }));
  const { x, y, width, height } = await element.boundingBox();
  const session = await element.page().context().newCDPSession(element.page());
  const steps = 10;
  for (let step = 0; step <= steps; step++) {
    const finger = { x: x + width / 2 + (pixels * step) / steps, y: y + height / 2 };
    const type = step === 0 ? "touchStart" : "touchMove";
    await session.send("Input.dispatchTouchEvent", { type, touchPoints: [finger] });
  }
  await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

/** Taps a few pixels off an element's centre, as a finger does. */
export async function tapBeside(element, pixels = 3) {
  await element.evaluate((each) => each.scrollIntoView({ block: "center" }));
  const { x, y, width, height } = await element.boundingBox();
  await element.page().touchscreen.tap(x + width / 2, y + height / 2 + pixels);
}

/** The matches of `pattern` in an element's text that run over more than one line. */
export function wrappedMatches(elements, pattern: RegExp): Promise<string[]> {
  return elements.evaluateAll((all, source) => {
    const wrapped = [];
    for (const element of all) {
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        for (const match of walker.currentNode.textContent.matchAll(new RegExp(source, "g"))) {
          const range = new Range();
          range.setStart(walker.currentNode, match.index);
          range.setEnd(walker.currentNode, match.index + match[0].length);
          const lines = new Set([...range.getClientRects()].map(({ top }) => top));
          if (lines.size > 1) wrapped.push(match[0]);
        }
      }
    }
    return wrapped;
  }, pattern.source);
}

/** The cells of which a part is in view and a part is hidden, by the table's edge or under the row's name. */
export function cutCells(scrollers): Promise<string[]> {
  return scrollers.evaluateAll((all) =>
    all.flatMap((scroller) => {
      const name = scroller.querySelector("tbody th").getBoundingClientRect();
      const { left, right } = scroller.getBoundingClientRect();
      const edges = name.width < scroller.clientWidth / 2 ? [name.right, right] : [left, right];
      const isCut = (cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        const text = range.getBoundingClientRect();
        return edges.some((edge) => text.left < edge - 1 && text.right > edge + 1);
      };
      return [...scroller.querySelectorAll("th, td")].filter(isCut).map((cell) => cell.textContent);
    }),
  );
}

/** The pairs of a chart's texts whose characters cover each other, and the texts that stick out of its figure. */
export function overprintedLabels(charts): Promise<string[]> {
  return charts.evaluateAll((all) =>
    all.flatMap((chart) => {
      const labels = [...chart.querySelectorAll("text")].map((text) => {
        const toScreen = text.getScreenCTM();
        const characters = Array.from({ length: text.getNumberOfChars() }, (_, at) => {
          const { x, y, width, height } = text.getExtentOfChar(at);
          return new DOMPoint(x + width / 2, y + height / 2).matrixTransform(toScreen);
        });
        const size = Number.parseFloat(getComputedStyle(text).fontSize) * Math.hypot(toScreen.a, toScreen.b);
        return { text: text.textContent, characters, size };
      });
      const figure = chart.closest("figure").getBoundingClientRect();
      const touch = (a, b) =>
        a.characters.some((one) =>
          b.characters.some((other) => Math.hypot(one.x - other.x, one.y - other.y) < 0.8 * a.size),
        );
      const isOutside = ({ characters, size }) =>
        characters.some(({ x }) => x - size / 2 < figure.left || x + size / 2 > figure.right);
      return labels.flatMap((label, at) => [
        ...(isOutside(label) ? [`${label.text} is outside`] : []),
        ...labels
          .slice(0, at)
          .flatMap((other) => (touch(label, other) ? `${label.text} on ${other.text}` : [])),
      ]);
    }),
  );
}
