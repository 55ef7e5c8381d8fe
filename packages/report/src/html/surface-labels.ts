// Decides which of a surface's labels are drawn, so that none covers another from any angle. Each label is taken as
// a row of equal character cells, which also serves for a label that is rotated.
//
// This file runs in the page too, so it imports nothing.

/** In the units of the surface's view box. */
export const LABEL_FONT_SIZE = 13;
/** The width of a digit in the widest of the usual system fonts, DejaVu Sans. */
export const CHARACTER_WIDTH: number = 0.64 * LABEL_FONT_SIZE;
/** The centres of two labels' characters must be at least this far apart, across or down. */
const MIN_GAP_ACROSS = 2.3 * CHARACTER_WIDTH;
const MIN_GAP_DOWN = 1.25 * LABEL_FONT_SIZE;

export interface SurfaceLabel {
  text: string;
  x: number;
  y: number;
  /** Which part of the text lies at `x` and `y`. */
  anchor: "start" | "middle" | "end";
  degrees?: number;
}

/** An axis' name, and its ticks' labels in their order along the axis. */
export interface AxisLabels {
  name: SurfaceLabel;
  ticks: SurfaceLabel[];
}

/** Names go first. An axis then labels every tick, or every second, and so on, and skips those that meet another axis. */
export function fitLabels(axes: AxisLabels[]): { names: SurfaceLabel[]; ticks: SurfaceLabel[] } {
  const kept: SurfaceLabel[] = [];
  const keepIfClear = (label: SurfaceLabel): boolean => {
    if (kept.some((other) => overlap(label, other))) return false;
    kept.push(label);
    return true;
  };
  const names = axes.map(({ name }) => name).filter(keepIfClear);
  const ticks = axes.flatMap((axis) => thinOut(axis.ticks)).filter(keepIfClear);
  return { names, ticks };
}

function thinOut(ticks: SurfaceLabel[]): SurfaceLabel[] {
  for (let stride = 1; ; stride++) {
    const picked = ticks.filter((_, at) => at % stride === 0);
    if (picked.every((label, at) => at === 0 || !overlap(label, picked[at - 1]))) return picked;
  }
}

function overlap(a: SurfaceLabel, b: SurfaceLabel): boolean {
  const others = characterCentres(b);
  // Two numbers side by side need a wider gap than a name and a number, or they read as one.
  const minGapAcross = a.degrees || b.degrees ? MIN_GAP_DOWN : MIN_GAP_ACROSS;
  return characterCentres(a).some(({ x, y }) =>
    others.some((other) => Math.abs(x - other.x) < minGapAcross && Math.abs(y - other.y) < MIN_GAP_DOWN),
  );
}

function characterCentres({ text, x, y, anchor, degrees = 0 }: SurfaceLabel): { x: number; y: number }[] {
  const radians = (degrees * Math.PI) / 180;
  const charactersBefore = { start: 0, middle: text.length / 2, end: text.length }[anchor];
  return Array.from({ length: text.length }, (_, at) => {
    const along = CHARACTER_WIDTH * (at + 0.5 - charactersBefore);
    return { x: x + along * Math.cos(radians), y: y + along * Math.sin(radians) };
  });
}
