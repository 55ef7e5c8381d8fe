// The card of a run that left its history, by its speed or by the work that it did.
import { groupBy } from "@llmkit/core";
import { sourcesOf } from "../cases.js";
import type { Shift, Trend } from "../history/trends.js";
import { type Answer, MOST_TILES, type Tile, type Tone } from "../model.js";
import { changeSize, counted, figure, listed, percent, titleOf } from "../words.js";

export interface ShiftCard {
  card: Answer;
  /** The same news as part of a sentence, for the report's first line. */
  summary: string;
}

type Shifted = Trend & { shift: Shift };

/** One card for each run that left a history, the most urgent first. */
export function shiftCards(trends: readonly Trend[]): ShiftCard[] {
  const shifted = trends.filter((trend): trend is Shifted => trend.shift !== undefined);
  shifted.sort(
    (a, b) =>
      toneRank(shiftTone(b.shift)) - toneRank(shiftTone(a.shift)) ||
      changeSize(b.change) - changeSize(a.change),
  );
  // A run with failures, or one that a comparison has judged, has a card that says so already.
  const otherWork = trends.filter((trend) => trend.otherWork && !trend.latest.each.flaw && !trend.isCompared);
  const labelOf = ({ latest }: Trend): string => latest.run.label;
  const cards = [...groupBy(otherWork, labelOf).map(workCard), ...groupBy(shifted, labelOf).map(speedCard)];
  return cards.sort((a, b) => toneRank(b.card.tone) - toneRank(a.card.tone));
}

export function toneRank(tone: Tone): number {
  return ["warn", "bad"].indexOf(tone);
}

export function shiftTone({ isWorse, isConfirmed }: Shift): Tone {
  if (!isWorse) return "plain";
  return isConfirmed ? "bad" : "warn";
}

export function shiftWord({ isWorse, isConfirmed }: Shift): string {
  const direction = isWorse ? "worse" : "better";
  const word = isWorse === undefined ? "changed" : direction;
  return isConfirmed ? word : `may be ${word}`;
}

export function workTone({ otherWork }: Trend): Tone {
  return otherWork?.kind === "truncated" ? "bad" : "warn";
}

function speedCard(shifts: Shifted[]): ShiftCard {
  const [first] = shifts;
  const { run } = first.latest;
  const { isConfirmed, since, runs } = first.shift;
  const differences = new Set(shifts.flatMap((trend) => trend.differences.map(({ text }) => text)));
  const notes = [
    runs > 1 && `It has been so for ${runs} runs, since ${since.run.label}.`,
    !isConfirmed && "The earlier runs are too few or too noisy to rule out chance; llmkit ab can settle it.",
    shifts.length > MOST_TILES && `History has ${counted(shifts.length - MOST_TILES, "more change")}.`,
    differences.size > 0 && `Also different: ${listed([...differences], 4)}`,
  ];
  const word = shiftWord(first.shift);
  const predicate = isConfirmed ? `is ${word}` : word;
  const preposition = first.better ? "than" : "from";
  const news = `${predicate} ${preposition} its history: ${titleOf(first.name)} ${changeText(first)}`;
  const names = first.differences.map(({ name }) => name);
  return {
    summary: `${run.label} ${news}${names.length > 0 ? `, with another ${names.join(", ")}` : ""}`,
    card: {
      ...frameOf(shifts),
      title: `The newest run ${news}`,
      tone: shiftTone(first.shift),
      note: notes.filter(Boolean).join(" ") || undefined,
      tiles: shifts.slice(0, MOST_TILES).map(tileOf),
    },
  };
}

function workCard(trends: Trend[]): ShiftCard {
  const first = trends.find((trend) => workTone(trend) === "bad") ?? trends[0];
  const { run, each } = first.latest;
  const news = workTone(first) === "bad" ? "cuts its replies short" : "did other work than its history";
  return {
    summary: `${run.label} ${news}`,
    card: {
      ...frameOf(trends),
      title: `The newest run ${news}`,
      tone: workTone(first),
      note: `Its speeds are not set against the earlier runs. In ${each.case.name}, ${first.otherWork?.message}.`,
      tiles: [],
    },
  };
}

function frameOf(trends: Trend[]): Pick<Answer, "kind" | "origin" | "sources" | "flags"> {
  const [{ latest, history }] = trends;
  return {
    kind: "answer",
    origin: [`history of ${latest.run.tool}`, latest.run.label, history.label].filter(Boolean).join(" · "),
    sources: sourcesOf(trends.map((trend) => trend.latest.each.case)),
    flags: [],
  };
}

function tileOf(trend: Shifted): Tile {
  const { name, unit, latest, now = 0, before = 0, baseline, shift } = trend;
  return {
    label: latest.run.cases.length > 1 ? `${titleOf(name)}, ${latest.each.case.name}` : titleOf(name),
    value: changeText(trend),
    unit: shiftWord(shift),
    tone: shiftTone(shift),
    note: `${figure(now)} ${unit}, against ${figure(before)} in ${counted(baseline.length, "run")}`,
  };
}

function changeText({ change, before = 0, now = 0 }: Trend): string {
  return change === undefined ? `from ${figure(before)} to ${figure(now)}` : percent(change);
}
