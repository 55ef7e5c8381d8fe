// Reads the report of a real llama-server's tuning in Chromium, on a phone and on a desktop.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { formatChange, formatFigure } from "../../../packages/report/src/format.js";
import { openChromium } from "../../../packages/report/test/chromium.js";
import { llamaServer, tinyModel } from "../../../test/peers.js";
import { succeed } from "../../../test/run.js";
import { bin } from "./llmkit.js";
import {
  cutCells,
  DESKTOP,
  figureOf,
  openReport,
  overprintedLabels,
  PHONE,
  tapBeside,
} from "./report-page.js";

const folder = mkdtempSync(join(tmpdir(), "llmkit-test-"));
let browser;
let tuning;

beforeAll(async () => {
  const args = [
    ["tune-serving", "--engine", "llama-server", "--program", llamaServer, "--model", tinyModel],
    // The server refuses the second type of cache, so some launches fail.
    "--vary parallel=2,8 --vary cache-type-k=f16,unknown --max-pairs 4 --output tuning.json".split(" "),
    // The limits are loose, so that a busy machine meets them too.
    "--max-concurrency 8 --num-prompts 16 --random-input-len 32 --random-output-len 8".split(" "),
    "--ttft-ms 20000 --tpot-ms 5000 -- --threads 1 --ctx-size 4096".split(" "),
  ];
  await succeed(process.execPath, [bin, ...args.flat()], { cwd: folder });
  await succeed(process.execPath, [bin, "report", "tuning.json", "-o", "report.html"], { cwd: folder });
  ({ tuning } = JSON.parse(readFileSync(join(folder, "tuning.json"), "utf8")));
  browser = await openChromium();
});

afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

describe.each([
  ["a phone", PHONE],
  ["a desktop", DESKTOP],
])("on %s", (_, device) => {
  let page;
  let trouble;
  beforeAll(async () => {
    ({ page, trouble } = await openReport(browser, folder, {
      ...device,
      permissions: ["clipboard-read", "clipboard-write"],
    }));
  });

  // Which verdict the tuning reaches depends on the machine.
  const isWon = () => tuning.answer.verdict === "better";

  test("the card has the verdict, the confirmation's gain and the command", async () => {
    const { answer, confirmation } = tuning;
    const title = isWon()
      ? `Serve with parallel=${answer.flags.parallel} cache-type-k=f16`
      : "No better than the defaults";
    expect(await page.locator(".answer h3").allTextContents()).toEqual([title]);
    const { gain, difference } = confirmation;
    const [estimate, low, high] = ["estimate", "low", "high"].map((part) =>
      gain ? formatChange(gain[part]) : formatFigure(difference[part]),
    );
    const tile = await page.locator(".tiles dd").first().textContent();
    for (const figure of [estimate, low, high]) expect(tile).toContain(figure);

    await page.getByRole("button", { name: "Copy" }).tap();
    await expect
      .poll(() => page.evaluate("navigator.clipboard.readText()"), { timeout: 20_000 })
      .toBe(answer.command);
  });

  test("the chart has every trial that served, on the right side of the frontier and of the limit", async () => {
    const figure = figureOf(page, "trials", "Throughput against TTFT p99");
    const { dots, limitY, isOnFrontier } = await figure.evaluate((element) => {
      const circles = [...element.querySelectorAll("circle:not(.ring)")];
      const frontier = element.querySelector("path");
      const pointOf = ({ cx, cy }) =>
        new DOMPoint(cx.baseVal.valueInSpecifiedUnits, cy.baseVal.valueInSpecifiedUnits);
      return {
        dots: circles.map((circle) => ({
          number: Number(/\d+/.exec(circle.textContent)[0]),
          y: pointOf(circle).y,
        })),
        limitY: element.querySelector(".limit").y1.baseVal.valueInSpecifiedUnits,
        isOnFrontier: circles.map((circle) => {
          const { x, y } = pointOf(circle);
          const corners = frontier
            .getAttribute("d")
            .slice(1)
            .split("L")
            .map((pair) => pair.split(",").map(Number));
          return corners.some(([cornerX, cornerY]) => Math.hypot(cornerX - x, cornerY - y) < 0.02);
        }),
      };
    });
    const served = tuning.trials.filter(({ figures }) => figures);
    expect(new Set(dots.map(({ number }) => number))).toEqual(new Set(served.map(({ number }) => number)));
    const onFrontier = dots.filter((_, at) => isOnFrontier[at]).map(({ number }) => number);
    expect(onFrontier).toEqual(expect.arrayContaining(tuning.frontier.ttft));
    expect(dots.filter(({ y }) => y <= limitY)).toEqual([]);
    const labels = await figure.locator(".label").allTextContents();
    expect(labels.sort()).toEqual(
      [isWon() ? "winner" : "best candidate", "defaults", "limit 20,000 ms"].sort(),
    );
    expect(await overprintedLabels(page.locator(".chart"))).toEqual([]);
  });

  test("a tap on the best flag set's ring, and then a key, read out its trials", async () => {
    const figure = figureOf(page, "trials", "Goodput of each trial");
    await tapBeside(figure.locator(".ring").last(), 1);
    const readTrial = async () => {
      const text = await figure.getByRole("status").textContent();
      const trial = tuning.trials[Number(/trial (\d+)/.exec(text)[1]) - 1];
      expect(text).toContain(
        `parallel=${tuning.best.flags.parallel} cache-type-k=f16: ${formatFigure(trial.score)} requests/s`,
      );
      return trial;
    };
    expect((await readTrial()).phase).toBe("confirmation");
    await page.keyboard.press("Home");
    expect((await readTrial()).phase).toBe("search");
    expect(trouble).toEqual([]);
  });

  test("the table has every launch, and the server's reason for refusing one", async () => {
    const table = page.getByRole("group", { name: "Trials", exact: true });
    expect(await table.locator("tbody tr").count()).toBe(tuning.trials.length);
    const refused = await table.locator("tr", { hasText: "cache-type-k=unknown" }).first().textContent();
    expect(refused).toMatch(/cannot win.*a flag was refused.*Unsupported cache type/);
    expect(await cutCells(table)).toEqual([]);
    expect(await page.locator("h2").allTextContents()).toEqual([
      "Answer",
      "Warnings",
      "Tuner trials",
      "Cases",
      "Files",
    ]);
  });
});
