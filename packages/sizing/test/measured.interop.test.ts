// The committed constants against the measured runs. These guard against a regression; the figures on runs that the
// fit did not see come from `pnpm bench:peers estimate-accuracy`.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { percentile } from "@llmkit/stats";
import { describe, expect, test } from "vitest";
import { fitConstants } from "../../../bench/sizing/fit.js";
import { scoreRuns } from "../../../bench/sizing/held-out.js";
import { readRuns } from "../../../bench/sizing/runs.js";
import { fittedConstants } from "../src/estimate/fitted.js";
import { replayAll } from "./replay.js";

const folder = fileURLToPath(new URL("../../../../shared/data/serving-runs", import.meta.url));

describe.skipIf(!existsSync(folder))("on measured runs", () => {
  test("the committed constants are those that the fit gives, and estimate every run", async () => {
    const runs = await readRuns(folder);
    const refitted = fitConstants(runs);
    const committed = { ...fittedConstants.step, ...fittedConstants.loop };
    for (const [name, value] of Object.entries({ ...refitted.step, ...refitted.loop })) {
      expect.soft(committed[name] / value, name).toBeCloseTo(1, 1.9);
    }
    const scored = scoreRuns(runs, () => fittedConstants);
    const errorsOf = (field) => scored.map(({ run, estimate }) => Math.abs(estimate[field] / run[field] - 1));
    expect(scored).toHaveLength(runs.length);
    expect(percentile(errorsOf("tpotMs"), 50)).toBeLessThan(0.1);
    expect(percentile(errorsOf("tpotMs"), 90)).toBeLessThan(0.3);
    expect(percentile(errorsOf("ttftMs"), 50)).toBeLessThan(0.25);
  });

  test("after one calibration, the scheduler replays each vLLM run to within 15%", () => {
    const replays = replayAll(`${folder}/per-request`);
    expect(replays).toHaveLength(4);
    for (const { name, measured, calibrated } of replays) {
      for (const field of Object.keys(measured)) {
        expect.soft(Math.abs(calibrated[field] / measured[field] - 1), `${name} ${field}`).toBeLessThan(0.15);
      }
    }
    // The pool of the RTX 4090 holds a dozen requests, so that run is the one that tests preemption.
    expect(replays[0].preemptions).toBeGreaterThan(100);
  });
});
