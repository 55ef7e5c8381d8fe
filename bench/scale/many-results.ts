import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatBytes, normalAt } from "@llmkit/core";
import { formatResult, type ResultDocument } from "@llmkit/results";
import { openChromium } from "../../packages/report/test/chromium.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { checkCommand, checkTimes, llmkit, ROUNDS } from "./limits.js";

const RESULTS = 1000;
const SWEEP =
  "--simulate --max-concurrency 1,4,16,64 --duration 4 --num-prompts 5000 --random-input-len 256 --random-output-len 32 --repeat 3";

export function checkManyResults(): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    const inputs = join(folder, "nightly");
    const bytes = writeNightly(inputs);
    const comparisons: Comparison[] = [];
    for (const name of ["report.html", "report.md", "report.csv"]) {
      const output = join(folder, name);
      const sizes = (): string => `${formatBytes(bytes)} in, ${formatBytes(statSync(output).size)} out`;
      comparisons.push(
        ...(await checkCommand(`${RESULTS} results to ${name}`, ["report", inputs, "-o", output], sizes)),
      );
    }
    return [...comparisons, await checkOpening(join(folder, "report.html"))];
  });
}

/** Copies of one real sweep, an hour apart, with seeded noise on its metrics. Gives their size. */
function writeNightly(folder: string): number {
  const sweep = execFileSync(process.execPath, [llmkit, "bench-serving", ...SWEEP.split(" "), "--json"], {
    stdio: ["ignore", "pipe", "ignore"],
    maxBuffer: 2 ** 28,
  }).toString();
  mkdirSync(folder);
  let bytes = 0;
  for (let run = 0; run < RESULTS; run++) {
    const document: ResultDocument = JSON.parse(sweep);
    document.runId = randomUUID();
    document.startedAt = new Date(Date.parse(document.startedAt) - (RESULTS - run) * 3_600_000).toISOString();
    document.cases
      .flatMap(({ metrics }) => Object.values(metrics))
      // Counts stay as they are, or each copy would seem to have done other work.
      .filter(({ better }) => better !== undefined)
      .forEach((metric, at) => {
        const scale = 1 + 0.02 * normalAt(run, at);
        Object.assign(metric, {
          value: metric.value * scale,
          runs: metric.runs.map((value) => value * scale),
        });
      });
    const text = formatResult(document);
    writeFileSync(join(folder, `${run}.json`), text);
    bytes += text.length;
  }
  return bytes;
}

async function checkOpening(file: string): Promise<Comparison> {
  const browser = await openChromium();
  try {
    const times: number[] = [];
    let elements = 0;
    for (let round = 0; round < ROUNDS; round++) {
      const page = await browser.newPage();
      const start = performance.now();
      await page.goto(`file://${file}#history`);
      await page.screenshot();
      times.push((performance.now() - start) / 1000);
      elements = await page.locator("*").count();
      await page.close();
    }
    return checkTimes("Chromium opens and paints the page", times, `${elements} elements`);
  } finally {
    await browser.close();
  }
}
