import type { Environment, Metric } from "@llmkit/results";
import { canonical, groupBy } from "@llmkit/system";
import { median } from "d3-array";
import { rangeOf, sourcesOf } from "../cases.js";
import type { Block, Cell, Plot } from "../model.js";
import type { CaseDigest, Run } from "../runs.js";
import { figure, labelOf, listed, numberCell, percent, timeText, titleOf } from "../words.js";

const MOST_PLOTS = 24;
const MOST_ENVIRONMENT_MARKS = 12;
const BASELINE_RUNS = 10;
// Those that stay put from run to run. A server's `info` does not: it holds counters.
const FACTS = ["cpu", "cpuQuota", "gpus", "kernel", "node", "packages", "server"];

interface Reading {
  run: Run;
  each: CaseDigest;
  metric: Metric;
}

/** One metric of one workload, oldest first. */
interface Trend {
  name: string;
  readings: Reading[];
  /** The workload's newest case, which has no such metric if it failed early. */
  latest: Omit<Reading, "metric">;
  baseline?: number;
  change?: number;
}

export function history(runs: readonly Run[]): Block[] {
  const trends = trendsOf(runs);
  if (trends.length === 0) return [];
  const loss = ({ change = 0, readings, latest }: Trend): number =>
    latest.each.flaw ? Number.MAX_VALUE : readings[0].metric.better === "higher" ? -change : change;
  const worst = new Set(trends.toSorted((a, b) => loss(b) - loss(a)).slice(0, MOST_PLOTS));
  const plots = trends.filter((trend) => worst.has(trend) && trend.readings.length > 2).map(plotOf);
  return [
    {
      ...{ kind: "table", title: "The newest run against those before it", rows: trends.map(rowOf) },
      sources: sourcesOf(trends.map(({ latest }) => latest.each)),
      columns: ["Case", "Metric", "Newest", "Before", "Change", "Runs"],
      note:
        trends.length > MOST_PLOTS && plots.length > 0
          ? `The ${MOST_PLOTS} that changed most for the worse are drawn.`
          : undefined,
    },
    ...plots,
  ];
}

function trendsOf(runs: readonly Run[]): Trend[] {
  const cases = runs.flatMap((run) => (run.isPart ? [] : run.cases.map((each) => ({ run, each }))));
  return groupBy(cases, ({ each }) => each.identity).flatMap((all) => {
    // A copy of a file is not another run.
    const same = groupBy(all, ({ run }) => `${run.runId} ${run.startedMs}`).map(
      (copies) => copies[copies.length - 1],
    );
    if (same.length < 2) return [];
    const latest = same[same.length - 1];
    const readings = same.flatMap(({ run, each }) =>
      each.lead.map(([name, metric]) => ({ run, each, name, metric })),
    );
    return groupBy(readings, ({ name, metric }) => `${name} ${metric.unit}`).map((readings) => {
      const before = readings.filter(({ each }) => each !== latest.each && !each.flaw).slice(-BASELINE_RUNS);
      const baseline = median(before, ({ metric }) => metric.value);
      const now = readings.find(({ each }) => each === latest.each)?.metric.value;
      const change = now !== undefined && baseline && baseline > 0 ? now / baseline - 1 : undefined;
      return { name: readings[0].name, readings, latest, baseline, change };
    });
  });
}

function rowOf({ name, readings, latest: { run, each }, baseline, change }: Trend): Cell[] {
  const { metric } = readings[0];
  const now = readings.find((reading) => reading.each === each)?.metric.value;
  return [
    { text: each.name, note: `${run.tool}, ${each.source}` },
    { text: labelOf(name, metric), note: metric.better && `${metric.better} is better` },
    numberCell(now, each.flaw ? { tone: "bad", note: each.flaw } : {}),
    numberCell(baseline),
    { text: change === undefined ? "n/a" : percent(change), isNumber: true },
    numberCell(readings.length),
  ];
}

function plotOf({ name, readings, latest }: Trend): Plot {
  const changes = readings.slice(1).flatMap(({ run }, at) => {
    const changed = changedFacts(readings[at].run.environment, run.environment);
    return changed.length > 0
      ? { x: run.startedMs, label: `${changed.join(", ")} at ${timeText(run.startedMs)}` }
      : [];
  });
  const marks = readings.map(({ run, each, metric }) => ({
    ...{ x: run.startedMs, y: metric.value, range: rangeOf(metric), flawed: each.flaw !== undefined },
    hint: `${run.label}: ${figure(metric.value)} ${metric.unit}${each.flaw ? ` (${each.flaw})` : ""}`,
  }));
  return {
    kind: "plot",
    title: `${titleOf(name)}, ${latest.each.name}`,
    sources: [latest.each.source],
    x: { label: `${latest.run.tool} runs (UTC)`, scale: "time" },
    y: { label: readings[0].metric.unit, scale: "near" },
    series: [{ name: "", dots: true, lines: [marks] }],
    marks: changes.length <= MOST_ENVIRONMENT_MARKS ? changes : [],
    note:
      changes.length > 0
        ? `The environment changed: ${listed(changes.map(({ label }) => label).reverse(), 2)}.`
        : undefined,
  };
}

const factCache = new WeakMap<Environment, string[]>();

function changedFacts(...environments: [Environment, Environment]): string[] {
  const [before, after] = environments.map((environment) => {
    const facts =
      factCache.get(environment) ??
      FACTS.map((key) =>
        canonical(key === "server" ? { ...Object(environment.server), info: undefined } : environment[key]),
      );
    factCache.set(environment, facts);
    return facts;
  });
  return FACTS.filter((_, at) => before[at] !== after[at]);
}
