// Reads the report of a real llama-server's results in Chromium, on a phone and on a desktop, by touch and by keyboard.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { formatFigure } from "../../../packages/report/src/format.js";
import { openChromium } from "../../../packages/report/test/chromium.js";
import { startLlamaServer } from "../../../test/engines.js";
import { succeed } from "../../../test/run.js";
import { bin } from "./llmkit.js";
import {
  cutCells,
  DESKTOP,
  figureOf,
  openReport,
  overprintedLabels,
  PHONE,
  swipe,
  tapBeside,
  unfoldAll,
  wrappedMatches,
  writeModel,
} from "./report-page.js";

const STEPS = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24];
const PATIENTLY = { timeout: 20_000 };

const folder = mkdtempSync(join(tmpdir(), "llmkit-test-"));
const run = (line: string) => succeed(process.execPath, [bin, ...line.split(" ")], { cwd: folder });
const read = (file: string) => JSON.parse(readFileSync(join(folder, file), "utf8"));
let browser;
let sweep;

async function measureServer() {
  const server = await startLlamaServer();
  const load = `bench-serving --base-url ${server.baseUrl} --num-prompts 24 --random-input-len 32 --random-output-len 8 --tpot-ms 10000`;
  try {
    await run(`${load} --max-concurrency 1,24 --output base.json`);
    // The limit lies between the tails of the first step and of the last, however fast this machine is.
    const [low, high] = read("base.json").cases.map(({ metrics }) => metrics.ttft_p99_ms.value);
    const limitMs = Math.round(Math.sqrt(low * high));
    await run(`${load} --max-concurrency ${STEPS} --ttft-ms ${limitMs} --output sweep.json`);
  } finally {
    await server.stop();
  }
}

async function estimate() {
  const demand = "--request-rate 40 --isl 3000 --osl 300 --ttft-ms 1000 --itl-ms 20";
  await run(
    "profile-decode --method roofline --model model --gpu h200 --sweep both --interpolation-granularity 4 --output profile.json",
  );
  await run(`profile-decode plan ${demand} --output plan.json`);
  await run(`size --model model --price h100=2.5,h200=3.2 ${demand} --output size.json`);
}

beforeAll(async () => {
  writeModel(folder);
  await Promise.all([measureServer(), estimate()]);
  await run("compare base.json base.json --output same.json");
  await run("report sweep.json base.json same.json profile.json plan.json size.json -o report.html");
  sweep = read("sweep.json");
  browser = await openChromium();
}, 300_000);

afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

const cardOf = (page, file: string) =>
  page.locator(".answer", { has: page.locator(".origin", { hasText: new RegExp(`^\\S+ · ${file}`) }) });
const figureText = (each, metric: string) => formatFigure(each.metrics[metric].value);

test("on a phone, no table cuts a word, before or after a swipe", async () => {
  const { page } = await openReport(browser, folder, PHONE);
  await unfoldAll(page);
  expect(await cutCells(page.locator(".scroll"))).toEqual([]);
  expect(await wrappedMatches(page.locator("table"), /[A-Za-z]+|[\d.,]*\d/)).toEqual([]);

  const table = figureOf(page, "cases", "Main figures").locator(".scroll");
  await swipe(table, -150);
  await expect.poll(() => table.evaluate((each) => each.scrollLeft), PATIENTLY).toBeGreaterThan(50);
  await expect.poll(() => cutCells(table), PATIENTLY).toEqual([]);
});

test("on a phone, a comparison's row shows all its figures with their names", async () => {
  const { page } = await openReport(browser, folder, PHONE);
  const row = figureOf(page, "comparisons", "Metrics that decide").locator("tbody tr").first();
  const cells = await row.locator("td").evaluateAll((all) =>
    all.map((cell) => ({
      name: getComputedStyle(cell, "::before").content.replace(/\W/g, ""),
      isInView: cell.getBoundingClientRect().right <= innerWidth,
    })),
  );
  const names = ["Verdict", "Change", "Base", "New", "Repeats"];
  expect(cells).toEqual(names.map((name) => ({ name, isInView: true })));
});

describe.each([
  ["a phone", PHONE],
  ["a desktop", DESKTOP],
])("on %s", (_, device) => {
  // The tests share one page, since laying it out takes longer than most of them.
  let page;
  let trouble;
  beforeAll(async () => {
    const permissions = ["clipboard-read", "clipboard-write"];
    ({ page, trouble } = await openReport(browser, folder, { ...device, permissions }));
  });
  afterAll(() => page.close());

  test("a table that is scrolled to its end keeps its row names, and cuts no figure", async () => {
    await unfoldAll(page);
    const scrolled = await page.locator(".scroll").evaluateAll((all) =>
      all.flatMap((scroller) => {
        scroller.scrollLeft = scroller.scrollWidth;
        if (scroller.scrollLeft === 0) return [];
        const name = scroller.querySelector("tbody tr > :first-child");
        scroller.scrollIntoView({ block: "start" });
        const { top } = name.getBoundingClientRect();
        const seen = document.elementFromPoint(scroller.getBoundingClientRect().left + 5, top + 10);
        return { title: scroller.ariaLabel, hasName: name.contains(seen) };
      }),
    );
    expect(scrolled).toContainEqual({ title: "Every metric", hasName: true });
    expect(scrolled.filter(({ hasName }) => !hasName)).toEqual([]);
    expect(await cutCells(page.locator(".scroll"))).toEqual([]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(device.viewport.width);
  });

  test("a sweep leads with its best case within the limits, with its tails and goodput", async () => {
    const met = sweep.cases.filter(
      ({ metrics, settings }) =>
        metrics.ttft_p99_ms.value <= settings.limits.ttftMs && metrics.goodput_share.value >= 0.98,
    );
    // On a busy machine no case may meet the limit, and the one that comes nearest leads.
    const [candidates, metric] =
      met.length > 0 ? [met, "output_tokens_per_s"] : [sweep.cases, "goodput_share"];
    const [best] = candidates.toSorted((a, b) => b.metrics[metric].value - a.metrics[metric].value);
    const card = cardOf(page, "sweep.json");
    expect(await card.locator("h3").textContent()).toBe(
      met.length > 0
        ? `Within the limits, output throughput is highest at ${best.name}`
        : "No case meets the limits",
    );
    const shown = [
      "output_tokens_per_s",
      "goodput_per_s",
      "ttft_p50_ms",
      "ttft_p99_ms",
      "tpot_p50_ms",
      "tpot_p99_ms",
    ];
    expect(await card.locator(".tiles b").allTextContents()).toEqual(
      shown.map((name) => figureText(best, name)),
    );

    const table = figureOf(page, "cases", "Main figures");
    const lastRow = await table
      .locator("tbody tr")
      .last()
      .locator("td")
      .evaluateAll((all) => all.map((cell) => cell.firstChild.textContent));
    expect(lastRow.slice(1, 7)).toEqual(shown.map((name) => figureText(sweep.cases.at(-1), name)));
    expect(await table.locator("td", { hasText: "misses" }).count()).toBe(STEPS.length - met.length);
    for (const title of ["Goodput by concurrency", "TTFT p99 by concurrency", "TPOT p99 by concurrency"]) {
      expect(await figureOf(page, "sweeps", title).count(), title).toBe(1);
    }
  });

  test("each of the sweep's twelve steps has a curve of its own look", async () => {
    const looks = await figureOf(page, "latency", "TTFT")
      .locator("path")
      .evaluateAll((all) => all.map(getComputedStyle).map((style) => style.stroke + style.strokeDasharray));
    expect(new Set(looks).size).toBe(STEPS.length);
  });

  test("a tap near a dot shows its values, inside the window", async () => {
    const figure = figureOf(page, "sweeps", "TTFT p99 by concurrency");
    const dots = figure.locator("g").first().locator("circle:not(.ring)");
    for (const step of [1, STEPS.length - 2]) {
      const each = sweep.cases[step];
      await tapBeside(dots.nth(step));
      const readout = figure.getByRole("status");
      expect(await readout.textContent()).toContain(`${each.name}: ${figureText(each, "ttft_p99_ms")} ms`);
      const { x, width } = await readout.boundingBox();
      expect([x >= 0, x + width <= device.viewport.width]).toEqual([true, true]);
    }
    expect(trouble).toEqual([]);
  });

  test("the keyboard reaches a chart, and reads along a curve and from curve to curve", async () => {
    const readout = figureOf(page, "latency", "TPOT").getByRole("status");
    const after = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
      return readout.textContent();
    };
    await figureOf(page, "latency", "TTFT").locator(".chart").focus();
    expect(await after("Tab")).toMatch(/^concurrency=1 · p\d+: [\d.,]+ ms$/);
    const last = await after("End");
    expect(await after("ArrowLeft")).not.toBe(last);
    expect(await after("ArrowRight")).toBe(last);
    expect(await after("ArrowDown")).toMatch(/^concurrency=2 · p9\d: /);
    expect(await after("ArrowUp", "ArrowUp")).toMatch(/^concurrency=24 · /);
    expect(await after("Escape")).toBe("");
  });

  test("every chart shows a value when it takes the focus, and no label covers another", async () => {
    const readouts = await page.locator("figure:has(> .chart)").evaluateAll((all) =>
      all.map((figure) => {
        figure.querySelector(".chart").focus();
        return figure.querySelector(".readout").textContent;
      }),
    );
    expect(readouts.length).toBeGreaterThan(20);
    expect(readouts.filter((text) => !/\d/.test(text))).toEqual([]);
    expect(await overprintedLabels(page.locator(".chart"))).toEqual([]);
  });

  test("the surface has a colour key, and its points are read by touch and by key", async () => {
    const points = read("profile.json").cases.filter(({ params }) => params.sweep === "decode");
    const figure = figureOf(page, "surface", "ITL");
    const values = points.map(({ metrics }) => metrics.itl_ms.value);
    const ends = [Math.min(...values), Math.max(...values)].map(formatFigure);
    expect(await figure.locator(".colour-key span").allTextContents()).toEqual([...ends, "ITL (ms)"]);
    const fills = (selector: string) =>
      figure.locator(selector).evaluateAll((all) => all.map((each) => each.getAttribute("fill")));
    expect(new Set(await fills("polygon"))).toEqual(new Set(await fills(".colour-key rect")));

    const peak = values.indexOf(Math.max(...values));
    const hintOf = (at: number) => `${points[at].name}: ${figureText(points[at], "itl_ms")} ms`;
    await tapBeside(figure.locator("circle").nth(peak), -3);
    expect(await figure.getByRole("status").textContent()).toBe(hintOf(peak));
    await figure.locator(".chart").press("Shift+ArrowLeft");
    expect(await figure.getByRole("status").textContent()).toBe(hintOf(peak - 1));

    const drawing = () => figure.locator("svg[data-mesh]").innerHTML();
    const first = await drawing();
    await swipe(figure.locator(".chart"), 80);
    await expect.poll(drawing, PATIENTLY).not.toBe(first);
    expect(trouble).toEqual([]);
  });

  test("the surface's labels stay apart from every side", async () => {
    const chart = figureOf(page, "surface", "Throughput").locator(".chart");
    await chart.focus();
    // Each key turns it by 7.5 degrees, so this goes round once, and tilts it up and down on the way.
    for (let step = 0; step < 48; step++) {
      await page.keyboard.press("ArrowRight");
      await page.keyboard.press(step % 20 < 10 ? "ArrowDown" : "ArrowUp");
      await page.evaluate(() => new Promise(requestAnimationFrame));
      expect(await overprintedLabels(chart), `step ${step}`).toEqual([]);
      expect(await chart.locator("text").count()).toBeGreaterThan(5);
    }
  });

  test.each(["size.json", "plan.json"])(
    "the card of %s has its load, targets, GPU and reason",
    async (file) => {
      const fact = (label: string) =>
        cardOf(page, file).locator(`.facts dt:text-is("${label}") + dd`).textContent();
      expect(await fact("Load")).toBe("40 requests/s of 3000 tokens in and 300 out");
      expect(await fact("Targets")).toBe("At p95, TTFT within 1000 ms and ITL within 20 ms");
      expect(await fact("GPU")).toMatch(/h[12]00/);
      expect(await fact("Why")).toMatch(/meets? the targets/);
    },
  );

  test("each command has a label and is copied exactly, and no flag wraps", async () => {
    const { launch, confirm } = read("size.json").deployments.commands;
    const commands = cardOf(page, "size.json").locator(".command");
    for (const [at, expected] of [...launch.map(({ command }) => command), confirm].entries()) {
      const button = commands.nth(at).getByRole("button");
      expect(await commands.nth(at).locator("p").textContent()).toMatch(/^(Start each|Confirm it)/);
      await (at === 0 ? button.tap() : button.press("Enter"));
      await expect.poll(() => page.evaluate("navigator.clipboard.readText()"), PATIENTLY).toBe(expected);
    }
    await unfoldAll(page);
    expect(await wrappedMatches(page.locator("main"), /--[\w-]+/)).toEqual([]);
  });

  test("no title, axis or legend shows a raw key", async () => {
    const titles = await page.locator("figcaption, summary, thead th, .axis.x, .legend li").allTextContents();
    expect(titles).toContain("Concurrency, log scale");
    expect(titles.filter((title) => /[a-z]{2}[A-Z][a-z]|\w_\w/.test(title))).toEqual([]);
  });

  test("each warning on a card leads to that result's own line", async () => {
    for (const file of ["sweep.json", "base.json"]) {
      await cardOf(page, file).getByRole("link", { name: "few-samples" }).tap();
      const line = page.locator("li:target");
      expect(await line.textContent()).toMatch(new RegExp(`^${file}: .*too few samples`));
      const navBottom = await page.locator("nav").evaluate((nav) => nav.getBoundingClientRect().bottom);
      const { y } = await line.boundingBox();
      expect([await line.isVisible(), y > navBottom, y < device.viewport.height / 2]).toEqual([
        true,
        true,
        true,
      ]);
    }
  });
});

test("a command is copied on a page that has no clipboard API, as over plain HTTP", async () => {
  const { page } = await openReport(browser, folder, { ...DESKTOP, permissions: ["clipboard-read"] });
  await page.evaluate(() => {
    window.clipboard = navigator.clipboard;
    Object.defineProperty(navigator, "clipboard", { value: undefined });
  });
  await cardOf(page, "plan.json").getByRole("button").first().click();
  const expected = read("plan.json").sizing.confirm.deployment;
  await expect.poll(() => page.evaluate("clipboard.readText()"), PATIENTLY).toBe(expected);
});
