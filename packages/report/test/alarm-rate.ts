// Measures how often the history raises an alarm, on seeded histories of six metrics.
import { normalAt, uniformAt } from "@llmkit/core";
import { caseWith, documentOf } from "../../../test/documents.js";
import { shiftCards } from "../src/cards/shifts.js";
import { historiesOf } from "../src/history/histories.js";
import { trendsOf } from "../src/history/trends.js";
import { summarizeRun } from "../src/runs.js";

const METRICS = ["a_ms", "b_ms", "c_ms", "d_ms", "e_ms", "f_ms"];

type Noise = (seed: number, index: number) => number;
export const normal =
  (size: number): Noise =>
  (seed, index) =>
    Math.exp(size * normalAt(seed, index));
/** One run in five is 20% slower, as on a shared machine. */
export const twoSpeeds: Noise = (seed, index) =>
  normal(0.02)(seed, index) * (uniformAt(~seed, Math.floor(index / METRICS.length)) < 0.2 ? 1.2 : 1);

/** The share of seeded histories whose newest run is called worse. `factor` multiplies its first metric. */
export function alarmRate({ trials = 400, runs = 15, noise = normal(0.05), factor = 1 }): number {
  let alarms = 0;
  for (let seed = 0; seed < trials; seed++) {
    const summaries = Array.from({ length: runs }, (_, run) => {
      const values = METRICS.map((name, at) => {
        const scale = run === runs - 1 && at === 0 ? factor : 1;
        return [name, [100 * scale * noise(seed, run * METRICS.length + at)]];
      });
      return summarizeRun(`${run}.json`, documentOf(caseWith(Object.fromEntries(values))));
    });
    const cards = shiftCards(trendsOf(historiesOf(summaries).flat(), summaries));
    if (cards.some(({ card }) => card.tone !== "plain")) alarms++;
  }
  return alarms / trials;
}
