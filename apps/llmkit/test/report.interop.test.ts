// The page of every tool's real result, in Chromium.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openChromium } from "../../../packages/report/test/chromium.js";
import { documentsWith, hostile } from "../../../packages/report/test/hostile.js";
import { succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { bin } from "./llmkit.js";
import { openReport, unfoldAll, writeModel } from "./report-page.js";

const folder = mkdtempSync(join(tmpdir(), "llmkit-test-"));
const run = (line: string, cwd = folder) => succeed(process.execPath, [bin, ...line.split(" ")], { cwd });
let browser;

beforeAll(async () => {
  writeModel(folder);
  const expert = "bench-expert --port 0 --hidden-size 64 --intermediate-size 64 --batch-size 1,8 --repeat 2";
  const lines = [
    "bench-serving --simulate --max-concurrency 2,8 --duration 3.2 --random-input-len 32 --random-output-len 8",
    "tune-experts --simulate",
    // An estimate, since a measured sweep rightly fails its points on a machine that is this busy.
    "profile-decode --method roofline --model model --gpu h200 --interpolation-granularity 3",
    expert,
    expert,
    expert,
  ];
  await Promise.all(lines.map((line, at) => run(`${line} --output ${at}.json`)));
  await run("compare 3.json 3.json --output same.json");
  await run("report . -o report.html");
  browser = await openChromium();
});

afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

async function open(options = {}, where = folder) {
  const opened = await openReport(browser, where, options);
  onTestFinished(() => opened.page.close());
  return opened;
}

test("it opens offline, answer first, and every figure says where it is from", async () => {
  const { page, trouble } = await open();
  expect(await page.locator("h2").allTextContents()).toEqual([
    "Answer",
    "Warnings",
    "Comparisons",
    "Tuner trials",
    "Cases",
    "Latency distributions",
    "Throughput against latency",
    "Timelines",
    "Sweeps",
    "Decode surface",
    "History",
    "Files",
  ]);
  expect(await page.locator("figure:has(svg):not(:has(.source))").count()).toBe(0);
  expect(await page.content()).not.toMatch(/NaN|undefined|\[object/);
  expect(trouble).toEqual([]);
});

test.each([320, 390, 1280])("nothing but a table scrolls sideways at %i pixels", async (width) => {
  const { page } = await open({ viewport: { width, height: 800 } });
  await unfoldAll(page);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
});

test.each([
  ["light", true],
  ["dark", false],
])("in %s, text has WCAG's contrast", async (colorScheme, isBright) => {
  const { page } = await open({ colorScheme });
  const { card, colours } = await page.evaluate(() => ({
    card: getComputedStyle(document.querySelector(".answer")).backgroundColor,
    colours: [...document.querySelectorAll("h3, td, dd, dt, .note, .flag, .source")].map(
      (each) => getComputedStyle(each).color,
    ),
  }));
  const luminance = (colour: string) =>
    colour
      .match(/\d+/g)
      .slice(0, 3)
      .reduce(
        (total, byte, at) => total + [0.2126, 0.7152, 0.0722][at] * ((byte / 255 + 0.055) / 1.055) ** 2.4,
        0.05,
      );
  expect(luminance(card) > 0.5).toBe(isBright);
  for (const colour of new Set<string>(colours)) {
    const ratio = luminance(colour) / luminance(card);
    expect(Math.max(ratio, 1 / ratio), colour).toBeGreaterThan(4.5);
  }
});

test("the surface turns by dragging and by key, and Home resets it", async () => {
  const { page, trouble } = await open();
  const surface = page.locator(".surface .chart").first();
  const drawing = () => surface.locator("svg").innerHTML();
  const first = await drawing();
  await surface.press("ArrowLeft");
  await expect.poll(drawing, { timeout: 20_000 }).not.toBe(first);
  await surface.press("Home");
  await expect.poll(drawing, { timeout: 20_000 }).toBe(first);
  await surface.dragTo(surface, { sourcePosition: { x: 100, y: 100 }, targetPosition: { x: 180, y: 120 } });
  await expect.poll(drawing, { timeout: 20_000 }).not.toBe(first);
  expect(trouble).toEqual([]);
});

test("without scripts the surface is still drawn, and no button is offered", async () => {
  const { page } = await open({ javaScriptEnabled: false });
  expect(await page.locator("svg[data-mesh]").first().locator("circle").count()).toBeGreaterThan(3);
  expect([await page.locator("pre").count(), await page.locator("button:visible").count()]).toEqual([1, 0]);
});

test("text from users and servers stays text, even without the page's policy", async () => {
  const cwd = scratchFolder();
  for (const [at, document] of hostile.flatMap(documentsWith).entries()) {
    writeFileSync(join(cwd, `<img src=x>${at}.json`), JSON.stringify(document));
  }
  await run("report . -o report.html --detail 20 --title <script>window.ran=1</script>", cwd);
  const { page, trouble } = await open({ bypassCSP: true, viewport: { width: 390, height: 800 } }, cwd);
  // Each readout gets its text when its chart takes the focus.
  await page.locator(".chart").evaluateAll((all) => all.map((chart) => chart.focus()));
  expect(await page.locator("img, main script, [onerror], a:not([href^='#'])").count()).toBe(0);
  expect([await page.locator("script").count(), await page.evaluate("window.ran")]).toEqual([1, undefined]);
  expect(await page.locator("#warnings").textContent()).toContain(hostile[0]);
  expect(await page.locator("body").textContent()).not.toContain("\u202e");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(390);
  expect(trouble).toEqual([]);
});
