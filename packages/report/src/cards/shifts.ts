// Makes a card for each newest run that departs from its history: by a shift in speed, or by doing other work.
import { groupBy } from "@llmkit/core";
import { sourcesOf } from "../cases.js";
import {
  changeSize,
  formatChangeOrFigures,
  formatCount,
  formatFigure,
  formatList,
  joinPresent,
  titleOf,
} from "../format.js";
import type { Shift, Trend } from "../history/trends.js";
import { unique } from "../lists.js";
import { type Card, MAX_TILES, type Tile, type Tone } from "../outline-types.js";

export interface ShiftCard {
  card: Card;
  /** The same news as part of a sentence, for the report's status line. */
  summary: string;
}

const TONE_URGENCY: Record<Tone, number> = { good: 0, plain: 0, warn: 1, bad: 2 };
const MAX_NAMED_SETUP_CHANGES = 4;

type ShiftedTrend = Trend & { shift: Shift };

/** One card for each run that left a history, the most urgent first. */
export function shiftCards(trends: readonly Trend[]): ShiftCard[] {
  const shifted = trends.filter((trend): trend is ShiftedTrend => trend.shift !== undefined);
  shifted.sort(
    (a, b) =>
      toneUrgency(shiftTone(b.shift)) - toneUrgency(shiftTone(a.shift)) ||
      changeSize(b.change) - changeSize(a.change),
  );
  // A run with failures, or one that a comparison has judged, has a card that says so already.
  const otherWork = trends.filter(
    (trend) => trend.otherWork && !trend.latest.summary.flaw && !trend.isCompared,
  );
  const labelOf = ({ latest }: Trend): string => latest.run.label;
  const cards = [...groupBy(otherWork, labelOf).map(workCard), ...groupBy(shifted, labelOf).map(speedCard)];
  return cards.sort((a, b) => toneUrgency(b.card.tone) - toneUrgency(a.card.tone));
}

export function toneUrgency(tone: Tone): number {
  return TONE_URGENCY[tone];
}

export function shiftTone({ isWorse, isConfirmed }: Shift): Tone {
  if (!isWorse) return "plain";
  return isConfirmed ? "bad" : "warn";
}

/** Such as "worse" or "may be better". */
export function shiftWord({ isWorse, isConfirmed }: Shift): string {
  const direction = isWorse ? "worse" : "better";
  const word = isWorse === undefined ? "changed" : direction;
  return isConfirmed ? word : `may be ${word}`;
}

export function workTone({ otherWork }: Trend): Tone {
  return otherWork?.kind === "truncated" ? "bad" : "warn";
}

function speedCard(shifts: ShiftedTrend[]): ShiftCard {
  const [first] = shifts;
  const { run } = first.latest;
  const { isConfirmed, since, runs } = first.shift;
  const setupChanges = unique(shifts.flatMap((trend) => trend.setupChanges.map(({ text }) => text)));
  const notes = [
    runs > 1 && `It has been so for ${runs} runs, since ${since.run.label}.`,
    !isConfirmed && "The earlier runs are too few or too noisy to rule out chance; llmkit ab can settle it.",
    shifts.length > MAX_TILES && `History has ${formatCount(shifts.length - MAX_TILES, "more change")}.`,
    setupChanges.length > 0 && `Also different: ${formatList(setupChanges, MAX_NAMED_SETUP_CHANGES)}`,
  ];
  const word = shiftWord(first.shift);
  const predicate = isConfirmed ? `is ${word}` : word;
  const preposition = first.better ? "than" : "from";
  const news = `${predicate} ${preposition} its history: ${titleOf(first.name)} ${changeText(first)}`;
  const changedFacts = first.setupChanges.map(({ title }) => title);
  const caveat = changedFacts.length > 0 ? `, with another ${changedFacts.join(", ")}` : "";
  return {
    summary: `${run.label} ${news}${caveat}`,
    card: {
      ...commonCardFields(shifts),
      title: `The newest run ${news}`,
      tone: shiftTone(first.shift),
      note: joinPresent(notes, " ") || undefined,
      tiles: shifts.slice(0, MAX_TILES).map(tileOf),
    },
  };
}

function workCard(trends: Trend[]): ShiftCard {
  const first = trends.find((trend) => workTone(trend) === "bad") ?? trends[0];
  const { run, summary } = first.latest;
  const news = workTone(first) === "bad" ? "cuts its replies short" : "did other work than its history";
  return {
    summary: `${run.label} ${news}`,
    card: {
      ...commonCardFields(trends),
      title: `The newest run ${news}`,
      tone: workTone(first),
      note: `Its speeds are not set against the earlier runs. In ${summary.case.name}, ${first.otherWork?.message}.`,
      tiles: [],
    },
  };
}

function commonCardFields(trends: Trend[]): Pick<Card, "kind" | "origin" | "sources" | "flags"> {
  const [{ latest, history }] = trends;
  return {
    kind: "card",
    origin: joinPresent([`history of ${latest.run.tool}`, latest.run.label, history.label], " · "),
    sources: sourcesOf(trends.map((trend) => trend.latest.summary.case)),
    flags: [],
  };
}

function tileOf(trend: ShiftedTrend): Tile {
  const { name, unit, latest, now = 0, before = 0, baseline, shift } = trend;
  return {
    label: latest.run.cases.length > 1 ? `${titleOf(name)}, ${latest.summary.case.name}` : titleOf(name),
    value: changeText(trend),
    unit: shiftWord(shift),
    tone: shiftTone(shift),
    note: `${formatFigure(now)} ${unit}, against ${formatFigure(before)} in ${formatCount(baseline.length, "run")}`,
  };
}

function changeText({ change, before = 0, now = 0 }: Trend): string {
  return formatChangeOrFigures(change, before, now);
}
