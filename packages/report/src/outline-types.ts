// What a report says, apart from how a format shows it. Every string here is plain text, which the format escapes.
import type { PlotPoint } from "@llmkit/charts";

/** A colour with a meaning: green, red, amber or none. */
export type Tone = "good" | "bad" | "warn" | "plain";

export interface Outline {
  title: string;
  subtitle: string;
  status: StatusLine;
  sections: Section[];
}

/** The report's first line, which sums up all the results. */
export interface StatusLine {
  tone: Tone;
  text: string;
}

export interface Section {
  id: string;
  title: string;
  /** Says how to read the section. */
  intro?: string;
  groups: BlockGroup[];
}

export interface BlockGroup {
  title?: string;
  blocks: Block[];
  /** The plots are laid out two to a row. */
  hasPairs?: boolean;
}

export type Block = Card | Notice | Table | Plot | Surface | { kind: "note"; text: string };

interface Captioned {
  title: string;
  /** Where the figures come from: measured, simulated or estimated. */
  sources: string[];
  note?: string;
}

/** One result's answer, at the top of the report. */
export interface Card extends Captioned {
  kind: "card";
  /** The tool and the file. */
  origin: string;
  tone: Tone;
  tiles: Tile[];
  facts?: Fact[];
  commands?: Command[];
  flags: CardFlag[];
}

/** One labelled line of a card, such as a plan's load. */
export interface Fact {
  label: string;
  text: string;
}

export interface Command {
  /** What the command is for. */
  label: string;
  text: string;
}

/** Something that is wrong with a run, or one of its warnings. */
export interface CardFlag {
  text: string;
  tone: Tone;
  /** The line in the Warnings section that explains it. */
  anchor?: string;
}

/** The part of a card that depends on the kind of result. A `bad` or `warn` tone also reaches the status line. */
export type Headline = Pick<Card, "title" | "tiles"> &
  Partial<Pick<Card, "note" | "tone" | "facts" | "commands" | "sources">>;

/** A card has room for this many tiles. */
export const MAX_TILES = 4;

/** One large figure on a card. */
export interface Tile {
  label: string;
  value: string;
  unit?: string;
  note?: string;
  tone?: Tone;
}

/** A list of failures or of warnings. */
export interface Notice {
  kind: "notice";
  tone: Tone;
  title: string;
  note?: string;
  lines: NoticeLine[];
  /** This many lines are always in view, and the rest are folded. */
  visibleLines: number;
}

export interface NoticeLine {
  text: string;
  /** The name by which a card links to the line. */
  anchor?: string;
}

export interface Table extends Captioned {
  kind: "table";
  columns: string[];
  rows: Cell[][];
  /** How many of the first columns name a row. Default: 1. */
  nameColumns?: number;
  /** Each row is read on its own, so a narrow page puts its cells under its name. Other tables scroll sideways. */
  isStacked?: boolean;
  /** The page shows only the table's title until it is clicked, and Markdown leaves the table out. */
  isFolded?: boolean;
  /** The table holds the figures of charts, so Markdown, which has no charts, shows it although it is folded. */
  replacesCharts?: boolean;
}

export type Cell = string | RichCell;

export interface RichCell {
  text: string;
  isNumber?: boolean;
  tone?: Tone;
  note?: string;
  /** Drawn beside the text. */
  interval?: ChangeInterval;
}

/** A relative change and its confidence interval, to be drawn against the tolerance. */
export interface ChangeInterval {
  change: number;
  low?: number;
  high?: number;
  tolerance: number;
}

export interface Plot extends Captioned {
  kind: "plot";
  x: Axis;
  y: Axis;
  series: Series[];
  /** They mark events, such as a change of the environment. */
  verticalLines?: { x: number; label: string }[];
  /** The highest y that is acceptable. */
  limit?: { y: number; label: string };
}

export interface Axis {
  label: string;
  /**
   * - `linear` includes 0.
   * - `log-if-wide` is the same, but turns logarithmic if the values span a wide range.
   * - `zoomed` is linear, and covers only the neighbourhood of the values.
   * - `steps` has its ticks at the values themselves, as suits a swept param.
   * - `doubling` is logarithmic, with its ticks at powers of two, as suits sizes in bytes.
   * - `time` takes milliseconds since 1970.
   * - `percentile` is linear in the log odds, which spreads out the tails.
   */
  scale: "linear" | "log-if-wide" | "zoomed" | "steps" | "doubling" | "time" | "percentile";
  isBytes?: boolean;
}

export type HintedPoint = PlotPoint & { hint: string };

export interface Series {
  /** The name in the legend. A series with an empty name is left out of the legend. */
  name: string;
  /** Each point's hint gives its values, which the page shows after the series' name. A mere corner has an empty one. */
  lines: HintedPoint[][];
  hasDots?: boolean;
  /** Draws no line between the points. */
  isScatter?: boolean;
  /** Without a `tone` or a `colourIndex`, the series takes the next colour of the palette. */
  tone?: Tone;
  colourIndex?: number;
}

export interface Surface extends Captioned {
  kind: "surface";
  labels: { x: string; y: string; z: string };
  points: { x: number; y: number; z: number; hint: string }[];
}

/** Whether a table's column holds numbers, and so is aligned to the right. */
export function isNumberColumn(rows: Cell[][], column: number): boolean {
  return rows.some((row) => typeof row[column] === "object" && row[column].isNumber);
}
