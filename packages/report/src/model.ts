// What a report says, apart from how a format shows it. Every string here is plain text, to be escaped.

export type Tone = "good" | "bad" | "warn" | "plain";

export interface Outline {
  title: string;
  subtitle: string;
  /** One sentence over all the results. */
  status: { tone: Tone; text: string };
  sections: Section[];
}

export interface Section {
  id: string;
  title: string;
  /** How to read it. */
  intro?: string;
  groups: Group[];
}

export interface Group {
  title?: string;
  blocks: Block[];
}

export type Block = Answer | Notice | Table | Plot | Surface | { kind: "note"; text: string };

interface Figure {
  title: string;
  /** Measured, simulated or estimated. */
  sources: string[];
  note?: string;
}

export interface Answer extends Figure {
  kind: "answer";
  /** The tool and the file. */
  origin: string;
  tone: Tone;
  tiles: Tile[];
  /** What is wrong with the run, and the codes of its warnings. */
  flags: { text: string; tone: Tone }[];
  command?: string;
}

/** What a result says of itself. A `bad` or `warn` tone also reaches the first line of the report. */
export type Headline = Pick<Answer, "title" | "tiles"> &
  Partial<Pick<Answer, "note" | "tone" | "command" | "sources">>;

/** A card has room for this many figures. */
export const MOST_TILES = 4;

export interface Tile {
  label: string;
  value: string;
  unit?: string;
  note?: string;
  tone?: Tone;
}

/** The first `shown` lines are always in view, and the rest are folded. */
export interface Notice {
  kind: "notice";
  tone: Tone;
  title: string;
  note?: string;
  lines: string[];
  shown: number;
}

export interface Table extends Figure {
  kind: "table";
  columns: string[];
  rows: Cell[][];
  folded?: boolean;
  /** Though folded, it is shown by a format that has no charts. */
  standsIn?: boolean;
}

export type Cell = string | RichCell;

export interface RichCell {
  text: string;
  isNumber?: boolean;
  tone?: Tone;
  note?: string;
  /** Drawn beside the text: a change and its interval against the tolerance. */
  interval?: { change: number; low?: number; high?: number; tolerance: number };
}

export interface Plot extends Figure {
  kind: "plot";
  x: Axis;
  y: Axis;
  series: Series[];
  /** Upright lines, such as where the environment changed. */
  marks?: { x: number; label: string }[];
}

export interface Axis {
  label: string;
  /**
   * - `zero`: linear, and includes 0. `wide`: the same, but logarithmic if the values span a wide range.
   * - `steps`: ticks at the values themselves. `near`: linear around the values.
   */
  scale: "zero" | "wide" | "steps" | "near" | "time" | "percentile";
  isBytes?: boolean;
}

export interface Series {
  name: string;
  lines: Mark[][];
  dots?: boolean;
  /** Draws no line between the marks. */
  scattered?: boolean;
  /** Either takes the place of the next colour. */
  tone?: Tone;
  colour?: number;
}

export interface Mark {
  x: number;
  y: number;
  /** Of `y`, over the repeats. */
  range?: [number, number];
  /** Written beside the mark. */
  label?: string;
  /** Shown on hover. */
  hint?: string;
  /** From a case that failed or is incomplete. */
  flawed?: boolean;
}

export interface Surface extends Figure {
  kind: "surface";
  labels: [x: string, y: string, z: string];
  points: { x: number; y: number; z: number; hint: string }[];
}
