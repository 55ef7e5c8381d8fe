// Places the labels of a plot greedily, in the order given. Each label tries the four sides of its point, and is left
// out if it would cover a dot or an earlier label on all of them.
//
// The area may be stretched to any width, so the room that a label takes is reckoned at a phone's.
import { truncate } from "./svg.js";

const MAX_LABEL_LENGTH = 24;
// These are in pixels.
const AREA_WIDTH = 270;
const AREA_HEIGHT = 220;
const CHARACTER_WIDTH = 7.5;
const LABEL_HEIGHT = 13;
const DOT_RADIUS = 3;
/** This much on each side of a label keeps two numbers from reading as one. */
const SIDE_MARGIN = 2;
/** A label may stick out above the area and to its right by this much. The ticks' labels lie on the other sides. */
const MAX_OVERHANG = 20;
/** How far a label stands from what it names. */
const GAPS: Record<WantedLabel["kind"], number> = { dot: 6, ring: 11, line: 1 };

/** A place in the area, in percent from its top left corner. */
export interface Place {
  left: number;
  top: number;
}

export interface WantedLabel extends Place {
  text: string;
  /** What the label names. */
  kind: "dot" | "ring" | "line";
}

/** Where a label stands beside its place. */
interface Side {
  anchor: "start" | "middle" | "end";
  /** The offset of the anchor, in pixels. */
  dx: number;
  /** The offset of the text's middle, in pixels. */
  dy: number;
}

export type PlacedLabel = WantedLabel & Side;

/** In pixels from the area's top left corner. */
interface Box {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export function placeLabels(wanted: readonly WantedLabel[], dots: readonly Place[]): PlacedLabel[] {
  const placed: PlacedLabel[] = [];
  const dotBoxes = dots.map(dotBox);
  for (const label of wanted) {
    const text = truncate(label.text, MAX_LABEL_LENGTH);
    const choices = sidesOf(label).map((side) => ({ ...label, ...side, text }));
    const clearOf = (boxes: Box[]): PlacedLabel | undefined =>
      choices.find((choice) => isFree(labelBox(choice), boxes));
    const labelBoxes = placed.map(labelBox);
    // The label of a ring or a line matters more than a dot that it would cover.
    const free = clearOf([...labelBoxes, ...dotBoxes]) ?? (label.kind !== "dot" && clearOf(labelBoxes));
    if (free) placed.push(free);
  }
  return placed;
}

/** The best side comes first. */
function sidesOf({ kind }: WantedLabel): Side[] {
  const gap = GAPS[kind];
  const rise = gap + LABEL_HEIGHT / 2;
  const aboveAndBelow = (anchor: Side["anchor"]): Side[] =>
    [-rise, rise].map((dy) => ({ anchor, dx: 0, dy }));
  if (kind === "line") return aboveAndBelow("start");
  const [above, below] = aboveAndBelow("middle");
  const right: Side = { anchor: "start", dx: gap, dy: 0 };
  const left: Side = { anchor: "end", dx: -gap, dy: 0 };
  return [above, right, left, below, ...aboveAndBelow("start"), ...aboveAndBelow("end")];
}

function isFree(box: Box, taken: Box[]): boolean {
  const fitsAcross = box.left >= -SIDE_MARGIN && box.right <= AREA_WIDTH + MAX_OVERHANG;
  const fitsDown = box.top >= -MAX_OVERHANG && box.bottom <= AREA_HEIGHT;
  return fitsAcross && fitsDown && !taken.some((other) => overlap(box, other));
}

function overlap(a: Box, b: Box): boolean {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

function labelBox({ left, top, text, anchor, dx, dy }: PlacedLabel): Box {
  const width = CHARACTER_WIDTH * text.length;
  const shareToTheLeft = { start: 0, middle: 0.5, end: 1 }[anchor];
  const start = (AREA_WIDTH * left) / 100 + dx - shareToTheLeft * width;
  const middle = (AREA_HEIGHT * top) / 100 + dy;
  return {
    left: start - SIDE_MARGIN,
    right: start + width + SIDE_MARGIN,
    top: middle - LABEL_HEIGHT / 2,
    bottom: middle + LABEL_HEIGHT / 2,
  };
}

function dotBox({ left, top }: Place): Box {
  const x = (AREA_WIDTH * left) / 100;
  const y = (AREA_HEIGHT * top) / 100;
  return { left: x - DOT_RADIUS, right: x + DOT_RADIUS, top: y - DOT_RADIUS, bottom: y + DOT_RADIUS };
}
