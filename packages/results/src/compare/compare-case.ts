import type { Metric, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import { differencesOf } from "./differences.js";
import { compareFailures, countsFailures } from "./failures.js";
import { overall } from "./judge.js";
import { unconfirmedParams } from "./match.js";
import { type Reading, readMetric } from "./readings.js";
import { casesOf, metricOf, type Workload } from "./sides.js";
import type { CaseComparison } from "./types.js";

export interface CaseOptions {
  metrics?: readonly string[];
  paired: boolean;
  confidence: number;
}

/** A case whose readings wait to be judged together with those of the other cases. */
export interface OpenCase {
  readings: Reading[];
  warnings: Warning[];
  /** Call once the readings are judged. */
  close(): CaseComparison;
}

export function openCase(sides: [Workload, Workload], options: CaseOptions): OpenCase {
  const [base, next] = sides.map(casesOf);
  const { tool, name } = sides[1];
  const definitions = new Map<string, Metric>(
    [...base, ...next].flatMap((each) => Object.entries(each.metrics)),
  );
  const readings: Reading[] = [];
  const lacking: string[] = [];
  const rescaled: string[] = [];
  for (const [key, metric] of definitions) {
    if (countsFailures(metric)) continue;
    const copies = [...base, ...next].flatMap((each) => metricOf(each, key) ?? []);
    const chosen = options.metrics?.includes(key) ?? copies.some(({ primary }) => primary);
    const primary = chosen && metric.better !== undefined;
    const oneUnit = copies.every(({ unit }) => unit === metric.unit);
    const reading = oneUnit && readMetric(sides, key, metric, { primary, paired: options.paired });
    if (reading) readings.push(reading);
    else if (primary) (oneUnit ? lacking : rescaled).push(key);
  }

  const [before, after] = [base, next].map((side) =>
    [...new Set(side.map(({ source }) => source))].join(" and "),
  );
  const { isOpen, ...failures } = compareFailures(base, next, options.confidence) ?? { isOpen: false };
  const doubts = warningsFrom({
    unlike: before !== after && `the base is ${before} and the new one is ${after}, so no verdict is given`,
    incomplete:
      [...base, ...next].some(({ complete }) => !complete) && "it was cut short; whole repeats are used",
    "metric-missing": lacking.length > 0 && `only one side has ${lacking.join(", ")}`,
    "unit-differs": rescaled.length > 0 && `the unit of ${rescaled.join(", ")} differs`,
    "more-failures": isOpen && "a larger share failed than in the base, which could be chance",
  });
  const unconfirmed = unconfirmedParams(...sides);
  const notes = warningsFrom({
    "params-unconfirmed": unconfirmed.length > 0 && `only one side records ${unconfirmed.join(", ")}`,
  });

  return {
    readings,
    warnings: [...doubts, ...notes].map((warning) => ({ ...warning, case: name })),
    close() {
      const metrics = readings.map(({ row }) => row).sort((a, b) => Number(b.primary) - Number(a.primary));
      for (const row of before === after ? [] : metrics.filter(({ verdict }) => verdict)) {
        Object.assign(row, { verdict: "cannot-tell", reason: `${before} against ${after}` });
        delete row.repeatsNeeded;
      }
      const verdict = overall([
        ...metrics.filter(({ primary }) => primary).map((row) => row.verdict),
        "isNew" in failures && failures.isNew ? "worse" : undefined,
        doubts.length > 0 ? "cannot-tell" : undefined,
      ]);
      return {
        ...{ tool, name, verdict, sources: { base: before, new: after } },
        settings: differencesOf(
          base.map(({ settings }) => settings),
          next.map(({ settings }) => settings),
        ),
        ...("isNew" in failures && { failures }),
        metrics,
      };
    },
  };
}
