// Times `llmkit report` on a thousand results in each format, and Chromium on the page that it makes.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatBytes, MIB, normalAt } from "@llmkit/core";
import { formatResult, type ResultDocument } from "@llmkit/results";
import { openChromium } from "../../packages/report/test/chromium.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { checkCommand, checkTimes, llmkit, ROUNDS } from "./limits.js";

const RESULTS = 1000;
const HOUR_MS = 3_600_000;
/** The standard deviation of the noise that each copy gets, as a share of each metric. */
const NOISE = 0.02;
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
      const args = ["report", inputs, "-o", output];
      comparisons.push(...(await checkCommand(`${RESULTS} results to ${name}`, args, sizes)));
    }
    return [...comparisons, await checkOpening(join(folder, "report.html"))];
  });
}

/** Writes copies of one real sweep, an hour apart and with noise on their metrics. Returns their total size. */
function writeNightly(folder: string): number {
  const sweep = execFileSync(process.execPath, [llmkit, "bench-serving", ...SWEEP.split(" "), "--json"], {
    stdio: ["ignore", "pipe", "ignore"],
    maxBuffer: 256 * MIB,
  }).toString();
  mkdirSync(folder);
  let bytes = 0;
  for (let run = 0; run < RESULTS; run++) {
    const document: ResultDocument = JSON.parse(sweep);
    document.runId = randomUUID();
    document.startedAt = new Date(Date.parse(document.startedAt) - (RESULTS - run) * HOUR_MS).toISOString();
    addNoise(document, run);
    const text = formatResult(document);
    writeFileSync(join(folder, `${run}.json`), text);
    bytes += text.length;
  }
  return bytes;
}

function addNoise({ cases }: ResultDocument, seed: number): void {
  const metrics = cases.flatMap((each) => Object.values(each.metrics));
  // Counts stay as they are, or each copy would seem to have done other work.
  const speeds = metrics.filter(({ better }) => better !== undefined);
  for (const [at, metric] of speeds.entries()) {
    const scale = 1 + NOISE * normalAt(seed, at);
    metric.value *= scale;
    metric.runs = metric.runs.map((value) => value * scale);
  }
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
