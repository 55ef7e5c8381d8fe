import { type Case, countsFailures, type Metric } from "@llmkit/results";
import { extent, sum } from "d3-array";
import type { RichCell } from "./model.js";
import { figure } from "./words.js";

export type Named = [name: string, metric: Metric];

/** The figures to judge a case by, apart from its counts of failures. */
export function leadMetrics({ metrics }: Case): Named[] {
  const all = Object.entries(metrics).filter(([, metric]) => !countsFailures(metric));
  const primary = all.filter(([, { primary }]) => primary);
  return primary.length > 0 ? primary : all.filter(([, { better }]) => better).slice(0, 3);
}

/** Names come from files, and one may be `constructor`. */
export function own<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** The kinds overlap, since a wrong answer is also a failed request, so the largest counts. */
export function failureCount({ metrics, failures = [] }: Case): number {
  return Object.values(metrics)
    .filter(countsFailures)
    .reduce(
      (most, { value }) => Math.max(most, value),
      sum(failures, ({ count }) => count),
    );
}

/** Why its figures cannot be taken as they stand. */
export function flawOf(each: Case): string | undefined {
  const failed = failureCount(each);
  return (
    [failed > 0 && `${figure(failed)} failed`, !each.complete && "incomplete"].filter(Boolean).join(", ") ||
    undefined
  );
}

export function statusCell(each: Case): RichCell {
  const flaw = flawOf(each);
  return flaw ? { text: flaw, tone: "bad" } : { text: "complete" };
}

export function sourcesOf(cases: readonly Pick<Case, "source">[]): string[] {
  return [...new Set(cases.map(({ source }) => source))];
}

/** The lowest and highest repeat, where they differ and are of the same kind as the value. */
export function rangeOf({ runs, overRepeats }: Metric): [number, number] | undefined {
  const [low = 0, high = 0] = extent(runs);
  return low < high && overRepeats !== "sum" ? [low, high] : undefined;
}

export function rangeText(metric: Metric): string | undefined {
  return rangeOf(metric)?.map(figure).join(" to ");
}

export function isRate([, { unit, better }]: Named): boolean {
  return better === "higher" && unit.includes("/s");
}

/** At most `most` of them, evenly spaced, with the first and the last. */
export function spread<Item>(items: Item[], most: number): Item[] {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, at) => items[Math.round((at * (items.length - 1)) / (most - 1))]);
}
