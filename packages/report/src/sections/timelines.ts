import type { Case, Repeat } from "@llmkit/results";
import { greatest, least, range } from "d3-array";
import { leadMetrics, own, sourcesOf, spread } from "../cases.js";
import type { Mark, Plot } from "../model.js";
import type { FullRun } from "../runs.js";
import { legendOf, MOST_SERIES, shownOf } from "../series.js";
import { titleOf } from "../words.js";

const MOST_REPEATS = 5;
const MOST_MARKS = 300;
const MOST_GAUGES = 6;
// Prometheus counters only ever rise.
const COUNTER = /_(total|sum|count|bucket|created)(\{|$)/;

export function timelines({ document: { cases } }: FullRun): Plot[] {
  const repeats = cases.flatMap((each) => each.repeats);
  const led = cases.flatMap(leadMetrics).flatMap(([, { series }]) => series ?? []);
  const amounts = new Set(led.length > 0 ? led : repeats.flatMap(({ perSecond }) => Object.keys(perSecond)));
  const rates = [...amounts].slice(0, 4).flatMap((name) => {
    const title = titleOf(name).replace(/\bgib\b/i, "GiB");
    return plotOf(
      cases,
      `${title} a second`,
      `${name.replace(/.*_/, "").replace("gib", "GiB")}/s`,
      (repeat) => wholeSeconds(repeat, name),
    );
  });
  const gauges = gaugesThatMove(repeats).flatMap((name) =>
    plotOf(cases, name, "Sampled beside the run", ({ samples = [] }) =>
      samples.flatMap(({ atS, values }) => (Object.hasOwn(values, name) ? { x: atS, y: values[name] } : [])),
    ),
  );
  return [...rates, ...gauges];
}

/** A part of a second holds only a part of its amount, and would look like a stall. */
function wholeSeconds({ perSecond, spans, durationS }: Repeat, name: string): Mark[] {
  const [start, end] = own(spans, name) ?? [0, durationS];
  return (own(perSecond, name) ?? []).flatMap((y, second) =>
    second >= start && second + 1 <= end ? { x: second + 0.5, y } : [],
  );
}

function gaugesThatMove(repeats: Repeat[]): string[] {
  const first = new Map<string, number>();
  const moving = new Set<string>();
  for (const { values } of repeats.flatMap(({ samples = [] }) => samples)) {
    for (const [name, value] of Object.entries(values)) {
      if (!first.has(name)) first.set(name, value);
      else if (first.get(name) !== value && !COUNTER.test(name)) moving.add(name);
    }
  }
  return [...first.keys()].filter((name) => moving.has(name)).slice(0, MOST_GAUGES);
}

function plotOf(cases: Case[], title: string, label: string, marksOf: (repeat: Repeat) => Mark[]): Plot[] {
  const drawable = cases.filter(({ repeats }) => repeats.some((repeat) => marksOf(repeat).length > 2));
  if (drawable.length === 0) return [];
  const shown = spread(drawable, MOST_SERIES);
  const series = shown.map((each) => ({
    ...legendOf(each, cases),
    lines: spread(each.repeats, MOST_REPEATS).map((repeat) => extremes(marksOf(repeat))),
  }));
  const hasMore = shown.some(({ repeats }) => repeats.length > MOST_REPEATS);
  const note = [shownOf(shown, drawable), hasMore && `${MOST_REPEATS} repeats of each.`]
    .filter(Boolean)
    .join(" ");
  return [
    {
      ...{ kind: "plot", title, series, note, sources: sourcesOf(shown) },
      x: { label: "Seconds into the repeat", scale: "zero" },
      y: { label, scale: "zero" },
    },
  ];
}

/** The lowest and highest of each stretch of a long line. A mean would hide a stall. */
function extremes(marks: Mark[]): Mark[] {
  if (marks.length <= MOST_MARKS) return marks;
  const length = Math.ceil((2 * marks.length) / MOST_MARKS);
  return range(0, marks.length, length).flatMap((start) => {
    const stretch = marks.slice(start, start + length);
    const ends = [least(stretch, ({ y }) => y), greatest(stretch, ({ y }) => y)];
    return stretch.filter((mark) => ends.includes(mark));
  });
}
