// The History section: a table that sets each newest run against its baseline, and plots of the metrics over time.
import { shiftTone, shiftWord, workTone } from "../cards/shifts.js";
import { rangeOf, sourcesOf } from "../cases.js";
import {
  formatChange,
  formatCount,
  formatFigure,
  formatList,
  formatTime,
  joinPresent,
  numberCell,
  titleOf,
  titleWithUnit,
} from "../format.js";
import type { Reading, Trend } from "../history/trends.js";
import type { Block, Cell, HintedPoint, Plot, Table } from "../outline-types.js";
import type { History } from "../run-types.js";
import { setupChangesOf } from "../setup.js";

const MAX_PLOTS = 24;
const MIN_PLOTTED_RUNS = 3;
/** A plot whose setup changed more often gets no vertical lines for the changes. */
const MAX_SETUP_LINES = 12;
const MAX_NAMED_SETUP_CHANGES = 2;

/** `workloads` holds the histories of each workload. */
export function historyBlocks(trends: readonly Trend[], workloads: readonly History[][]): Block[] {
  const ordered = trends.toSorted((a, b) => trendUrgency(b) - trendUrgency(a));
  const plottable = ordered.filter(({ readings }) => readings.length >= MIN_PLOTTED_RUNS);
  const worstFirst = plottable.toSorted((a, b) => trendUrgency(b) - trendUrgency(a) || lossOf(b) - lossOf(a));
  const plotted = new Set(worstFirst.slice(0, MAX_PLOTS));
  const trendTable: Table = {
    kind: "table",
    title: "The newest run against those before it",
    sources: sourcesOf(trends.map(({ latest }) => latest.summary.case)),
    columns: ["Case", "Metric", "Newest", "Before", "Change", "Runs"],
    nameColumns: 2,
    isStacked: true,
    rows: ordered.map(trendRow),
    note:
      plottable.length > MAX_PLOTS
        ? `The ${MAX_PLOTS} that changed most for the worse are drawn.`
        : undefined,
  };
  const tables = [trendTable, separatedHistoryTable(workloads)].filter(({ rows }) => rows.length > 0);
  // The plots keep the table's order.
  const plots = plottable.filter((trend) => plotted.has(trend)).map(trendPlot);
  return [...tables, ...plots];
}

/** A regression comes first, and then a run that failed or did other work. */
function trendUrgency({ latest, shift, otherWork }: Trend): number {
  if (shift?.isWorse) return 2;
  return latest.summary.flaw || otherWork ? 1 : 0;
}

/** The change, with the sign that makes it positive where it is for the worse. */
function lossOf({ change = 0, better }: Trend): number {
  return better === "higher" ? -change : change;
}

function trendRow(trend: Trend): Cell[] {
  const { name, better, history, readings, before } = trend;
  const { run, summary } = trend.latest;
  return [
    { text: summary.case.name, note: joinPresent([run.tool, summary.case.source, history.label], ", ") },
    { text: titleWithUnit(name, trend), note: better && `${better} is better` },
    newestCell(trend),
    numberCell(before),
    changeCell(trend),
    numberCell(readings.length),
  ];
}

function newestCell({ now, latest }: Trend): Cell {
  const { flaw } = latest.summary;
  if (flaw) return numberCell(now, { tone: "bad", note: flaw });
  return numberCell(now, { note: now === undefined ? "left out of that run" : undefined });
}

function changeCell(trend: Trend): Cell {
  const { change, shift, setupChanges, otherWork } = trend;
  if (otherWork) {
    return numberCell(undefined, { tone: workTone(trend), note: `different work: ${otherWork.kind}` });
  }
  const changedFacts = setupChanges.map(({ title }) => title);
  const remarks = [
    shift && shiftWord(shift),
    changedFacts.length > 0 && `with another ${changedFacts.join(", ")}`,
  ];
  return {
    text: change === undefined ? "n/a" : formatChange(change),
    isNumber: true,
    tone: shift && shiftTone(shift),
    note: joinPresent(remarks, "; ") || undefined,
  };
}

/** Says why runs of one workload are not set against each other. */
function separatedHistoryTable(workloads: readonly History[][]): Table {
  const separated = workloads.filter(({ length }) => length > 1).flat();
  return {
    kind: "table",
    title: "The same load on unlike setups, kept apart",
    sources: sourcesOf(separated.map(({ entries }) => entries[0].summary.case)),
    columns: ["Case", "Setup", "Newest file", "Runs"],
    isStacked: true,
    rows: separated.map(({ entries, label }) => {
      const { run, summary } = entries[entries.length - 1];
      return [
        { text: summary.case.name, note: run.tool },
        label || "not recorded",
        run.label,
        numberCell(entries.length),
      ];
    }),
  };
}

function trendPlot({ name, unit, history, readings, latest, shift }: Trend): Plot {
  const setupLines = setupChangeLines(readings);
  const notes: string[] = [];
  if (shift) {
    const span = shift.runs > 1 ? formatCount(shift.runs, "run") : "run";
    notes.push(`${titleOf(shiftWord(shift))} in the last ${span}.`);
  }
  if (setupLines.length > 0) {
    const newestFirst = setupLines.map(({ label }) => label).reverse();
    notes.push(`The setup changed: ${formatList(newestFirst, MAX_NAMED_SETUP_CHANGES)}.`);
  }
  const points = readings.map((reading) => pointOf(reading, unit));
  return {
    kind: "plot",
    title: joinPresent([titleOf(name), latest.summary.case.name, history.label], ", "),
    sources: [latest.summary.case.source],
    x: { label: `${latest.run.tool} runs (UTC)`, scale: "time" },
    y: { label: unit, scale: "zoomed" },
    series: [
      { name: "", hasDots: true, lines: [points], tone: shift?.isWorse ? shiftTone(shift) : undefined },
    ],
    verticalLines: setupLines.length <= MAX_SETUP_LINES ? setupLines : [],
    note: notes.join(" ") || undefined,
  };
}

function pointOf({ run, summary: { flaw }, metric, value }: Reading, unit: string): HintedPoint {
  return {
    x: run.startedMs,
    y: value,
    range: rangeOf(metric),
    isFlawed: flaw !== undefined,
    hint: `${run.label}, ${formatTime(run.startedMs)}: ${formatFigure(value)} ${unit}${flaw ? ` (${flaw})` : ""}`,
  };
}

/** Gives a vertical line for each run whose setup differs from that of the run before it. */
function setupChangeLines(readings: Reading[]): { x: number; label: string }[] {
  const steps = readings.slice(1).map(({ run, summary }, previous) => ({
    startedMs: run.startedMs,
    changedFacts: setupChangesOf([readings[previous].summary.setup], summary.setup).map(({ title }) => title),
  }));
  const changeCounts = new Map<string, number>();
  for (const fact of steps.flatMap(({ changedFacts }) => changedFacts)) {
    changeCounts.set(fact, (changeCounts.get(fact) ?? 0) + 1);
  }
  return steps.flatMap(({ startedMs, changedFacts }) => {
    // A fact that is new in every run, as a port may be, would put a line on each.
    const facts = changedFacts.filter((fact) => changeCounts.get(fact) !== steps.length);
    return facts.length > 0 ? { x: startedMs, label: `${facts.join(", ")} at ${formatTime(startedMs)}` } : [];
  });
}
