// Reads out a plot's points by mouse, touch and keyboard. Left and Right move along a line, and Up and Down move
// from line to line.
import type { ChartReading, LineReadings } from "../readings.js";
import type { PageElement, PageEvent } from "./dom.js";
import { indexOfLeast, Readout } from "./readout.js";

interface Position {
  line: number;
  point: number;
}

export function addPlotReadout(chart: PageElement): void {
  const lines: LineReadings[] = JSON.parse(chart.dataset.readings);
  if (lines.length === 0) return;
  const readout = new Readout(chart);
  let position: Position = { line: 0, point: 0 };

  function moveTo(next: Position): void {
    position = next;
    const { name, readings } = lines[next.line];
    const [left, top, text] = readings[next.point];
    readout.show([left, top, name ? `${name} · ${text}` : text]);
  }

  function followPointer(event: PageEvent): void {
    const points = lines.map(({ readings }) => readout.indexNearest(readings, event));
    const nearestOfEachLine = points.map((point, line) => lines[line].readings[point]);
    const line = readout.indexNearest(nearestOfEachLine, event);
    moveTo({ line, point: points[line] });
  }

  chart.addEventListener("pointerdown", followPointer);
  chart.addEventListener("pointermove", followPointer);
  chart.addEventListener("focus", () => moveTo(position));
  chart.addEventListener("keydown", (event) => {
    const next = positionAfter(event.key, position, lines);
    // Alt with an arrow key is the browser's Back or Forward.
    if (!next || event.altKey) return;
    event.preventDefault();
    moveTo(next);
  });
}

/** Gives undefined for a key that does not move the readout. */
function positionAfter(key: string, { line, point }: Position, lines: LineReadings[]): Position | undefined {
  const { readings } = lines[line];
  const lastPoint = readings.length - 1;
  switch (key) {
    case "ArrowLeft":
      return { line, point: Math.max(0, point - 1) };
    case "ArrowRight":
      return { line, point: Math.min(lastPoint, point + 1) };
    case "Home":
      return { line, point: 0 };
    case "End":
      return { line, point: lastPoint };
    case "ArrowUp":
      return sameXOn((line + lines.length - 1) % lines.length, readings[point], lines);
    case "ArrowDown":
      return sameXOn((line + 1) % lines.length, readings[point], lines);
    default:
      return undefined;
  }
}

function sameXOn(line: number, [x]: ChartReading, lines: LineReadings[]): Position {
  return { line, point: indexOfLeast(lines[line].readings, ([left]) => Math.abs(left - x)) };
}
