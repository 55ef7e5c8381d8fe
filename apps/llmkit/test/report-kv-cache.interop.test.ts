// The page of a size-kv-cache result, in Chromium.
import { expect, onTestFinished, test } from "vitest";
import { openChromium } from "../../../packages/report/test/chromium.js";
import { cyclicRows, storageResult } from "../../../packages/sizing/test/kv-cache.js";
import { qwen32b } from "../../../packages/sizing/test/models.js";
import { traceText } from "../../../packages/sizing/test/plain-lru.js";
import { scratchFolder } from "../../../test/scratch.js";
import { llmkit } from "./llmkit.js";
import { DESKTOP, figureOf, openReport, overprintedLabels, PHONE } from "./report-page.js";

test("the curve has every tier on it, and it and the tiers' table fit a phone and a desktop", async () => {
  const cwd = scratchFolder({
    "m/config.json": JSON.stringify(qwen32b),
    "t.jsonl": traceText(cyclicRows()),
    "disk.json": await storageResult({}),
  });
  const tiers = "--gpu h200 --replicas 1 --host-memory 256G --storage-result disk.json --disk-capacity 30T";
  await llmkit(`size-kv-cache --model m --trace t.jsonl ${tiers} --output kv.json`.split(" "), { cwd });
  await llmkit(["report", "kv.json", "-o", "report.html"], { cwd });
  const browser = await openChromium();
  onTestFinished(() => browser.close());

  for (const screen of [PHONE, DESKTOP]) {
    const { page, trouble } = await openReport(browser, cwd, screen);
    const curve = figureOf(page, "kv-cache", "Hit rate by capacity");
    expect(await curve.locator(".legend li").allTextContents()).toEqual([
      "Knee, 200 GiB",
      "Ceiling, 200 GiB",
      expect.stringMatching(/^GPU pool, /),
      "Host memory, 256 GiB",
      "Disk, 30 TiB",
    ]);
    expect(await overprintedLabels(curve.locator(".chart"))).toEqual([]);
    const lastColumn = await page.locator("#kv-cache thead th").last().boundingBox();
    expect(lastColumn.x + lastColumn.width).toBeLessThanOrEqual(screen.viewport.width);
    expect(trouble).toEqual([]);
  }
});
