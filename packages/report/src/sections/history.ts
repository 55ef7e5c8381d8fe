import { shiftTone, shiftWord, workTone } from "../cards/shifts.js";
import { rangeOf, sourcesOf } from "../cases.js";
import type { History } from "../history/histories.js";
import type { Trend } from "../history/trends.js";
import type { Block, Cell, Plot, Table } from "../model.js";
import { setupChanges } from "../setup.js";
import { counted, figure, labelOf, listed, numberCell, percent, timeText, titleOf } from "../words.js";

const MOST_PLOTS = 24;
const MOST_SETUP_MARKS = 12;
const MIN_PLOTTED_RUNS = 3;

export function history(trends: readonly Trend[], workloads: readonly History[][]): Block[] {
  const ordered = trends.toSorted((a, b) => urgencyOf(b) - urgencyOf(a));
  const plottable = ordered.filter(({ readings }) => readings.length >= MIN_PLOTTED_RUNS);
  const worstFirst = plottable.toSorted((a, b) => urgencyOf(b) - urgencyOf(a) || lossOf(b) - lossOf(a));
  const plotted = new Set(worstFirst.slice(0, MOST_PLOTS));
  const table: Table = {
    kind: "table",
    title: "The newest run against those before it",
    sources: sourcesOf(trends.map(({ latest }) => latest.each.case)),
    columns: ["Case", "Metric", "Newest", "Before", "Change", "Runs"],
    rows: ordered.map(rowOf),
    note:
      plottable.length > MOST_PLOTS
        ? `The ${MOST_PLOTS} that changed most for the worse are drawn.`
        : undefined,
  };
  return [
    ...[table, separatedTable(workloads)].filter(({ rows }) => rows.length > 0),
    ...plottable.filter((trend) => plotted.has(trend)).map(plotOf),
  ];
}

function urgencyOf({ latest, shift, otherWork }: Trend): number {
  if (shift?.isWorse) return 2;
  return latest.each.flaw || otherWork ? 1 : 0;
}

function lossOf({ change = 0, better }: Trend): number {
  return better === "higher" ? -change : change;
}

function rowOf(trend: Trend): Cell[] {
  const { name, better, history, readings, now, before } = trend;
  const { run, each } = trend.latest;
  return [
    { text: each.case.name, note: [run.tool, each.case.source, history.label].filter(Boolean).join(", ") },
    { text: labelOf(name, trend), note: better && `${better} is better` },
    numberCell(
      now,
      each.flaw
        ? { tone: "bad", note: each.flaw }
        : { note: now === undefined ? "left out of that run" : undefined },
    ),
    numberCell(before),
    changeCell(trend),
    numberCell(readings.length),
  ];
}

function changeCell(trend: Trend): Cell {
  const { change, shift, differences, otherWork } = trend;
  if (otherWork)
    return { text: "n/a", isNumber: true, tone: workTone(trend), note: `different work: ${otherWork.kind}` };
  const names = differences.map(({ name }) => name);
  const remarks = [shift && shiftWord(shift), names.length > 0 && `with another ${names.join(", ")}`];
  return {
    text: change === undefined ? "n/a" : percent(change),
    isNumber: true,
    tone: shift && shiftTone(shift),
    note: remarks.filter(Boolean).join("; ") || undefined,
  };
}

/** Says why runs of one load are not set against each other. */
function separatedTable(workloads: readonly History[][]): Table {
  const separated = workloads.filter(({ length }) => length > 1).flat();
  return {
    kind: "table",
    title: "The same load on unlike setups, kept apart",
    sources: sourcesOf(separated.map(({ entries }) => entries[0].each.case)),
    columns: ["Case", "Setup", "Newest file", "Runs"],
    rows: separated.map(({ entries, label }) => {
      const { run, each } = entries[entries.length - 1];
      return [
        { text: each.case.name, note: run.tool },
        label || "not recorded",
        run.label,
        numberCell(entries.length),
      ];
    }),
  };
}

function plotOf({ name, unit, history, readings, latest, shift }: Trend): Plot {
  const changes = readings.slice(1).flatMap(({ run, each }, at) => {
    const changed = setupChanges([readings[at].each.setup], each.setup).map((change) => change.name);
    return changed.length > 0 ? { x: run.startedMs, changed } : [];
  });
  // A fact that is new in every run, as a port may be, would put a mark on each.
  const changeCounts = new Map<string, number>();
  for (const fact of changes.flatMap(({ changed }) => changed))
    changeCounts.set(fact, (changeCounts.get(fact) ?? 0) + 1);
  const uprights = changes.flatMap(({ x, changed }) => {
    const rare = changed.filter((fact) => changeCounts.get(fact) !== readings.length - 1);
    return rare.length > 0 ? { x, label: `${rare.join(", ")} at ${timeText(x)}` } : [];
  });
  const marks = readings.map(({ run, each, metric, value }) => ({
    x: run.startedMs,
    y: value,
    range: rangeOf(metric),
    flawed: each.flaw !== undefined,
    hint: `${run.label}: ${figure(value)} ${unit}${each.flaw ? ` (${each.flaw})` : ""}`,
  }));
  const notes = [
    shift &&
      `${titleOf(shiftWord(shift))} in the last ${shift.runs > 1 ? counted(shift.runs, "run") : "run"}.`,
    uprights.length > 0 && `The setup changed: ${listed(uprights.map(({ label }) => label).reverse(), 2)}.`,
  ];
  return {
    kind: "plot",
    title: [titleOf(name), latest.each.case.name, history.label].filter(Boolean).join(", "),
    sources: [latest.each.case.source],
    x: { label: `${latest.run.tool} runs (UTC)`, scale: "time" },
    y: { label: unit, scale: "near" },
    series: [{ name: "", dots: true, lines: [marks], tone: shift?.isWorse ? shiftTone(shift) : undefined }],
    marks: uprights.length <= MOST_SETUP_MARKS ? uprights : [],
    note: notes.filter(Boolean).join(" ") || undefined,
  };
}
