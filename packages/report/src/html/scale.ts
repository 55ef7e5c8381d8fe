import { formatBytes } from "@llmkit/core";
import { extent, range } from "d3-array";
import { scaleLinear, scaleLog, scaleUtc } from "d3-scale";
import type { Axis } from "../model.js";

export interface Scale {
  /** From 0 to 100. */
  place(value: number): number;
  ticks: { at: number; label: string }[];
  isLog?: boolean;
}

// Past this ratio of highest to lowest, a linear axis would flatten the low values.
const WIDE = 20;
// The least room for a tick's label at phone width, in percent for each character.
const ROOM = 2.8;
const DAY_MS = 86_400_000;

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

function tickText(value: number, highest: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  return size < 1000 || highest < 10_000
    ? String(Number(value.toPrecision(4)))
    : compact.format(value).replace("K", "k");
}

export function scaleOf({ scale, isBytes }: Axis, values: number[]): Scale {
  const [low = 0, high = 0] = extent(values);
  if (scale === "percentile") {
    const odds = (p: number): number => Math.log(p / (100 - p));
    const marked = [1, 10, 50, 90, 99, 99.9, 99.99];
    const ends = [
      marked.findLast((p) => p <= low + 1e-9) ?? low,
      marked.find((p) => p >= high - 1e-9) ?? high,
    ];
    const line = scaleLinear(ends.map(odds), [0, 100]);
    return ticked(
      (p) => line(odds(p)),
      marked.filter((p) => p >= ends[0] && p <= ends[1]),
      (p) => `p${p}`,
    );
  }
  if (scale === "time") {
    const line = scaleUtc([low, high], [3, 97]);
    const [from, to] =
      high - low > 300 * DAY_MS
        ? [0, 10]
        : high - low > 4 * DAY_MS
          ? [5, 10]
          : high - low > DAY_MS / 2
            ? [5, 16]
            : high - low > 240_000
              ? [11, 16]
              : [11, 19];
    return spaced(
      ticked(line, line.ticks(4).map(Number), (ms) =>
        new Date(ms).toISOString().slice(from, to).replace("T", " "),
      ),
    );
  }
  if (scale === "steps") {
    const steps = [...new Set(values)].sort((a, b) => a - b);
    // Doubling steps are even on a logarithmic axis, and added ones on a linear axis.
    const isLog = low > 0 && high >= 8 * low && steps[steps.length >> 1] < low + 0.35 * (high - low);
    const line = (isLog ? scaleLog : scaleLinear)([low, high], [4, 96]);
    const ticks = steps.length <= 16 || isLog ? steps : line.ticks(5);
    return { ...spaced(ticked(line, ticks, isBytes && low >= 0 ? formatBytes : tickText)), isLog };
  }
  if (scale === "wide" && low > 0 && high > WIDE * low) {
    const line = scaleLog([low / 1.2, high * 1.2], [0, 100]);
    const [from, to] = line.domain();
    const leads = high > 2000 * low ? [1] : high > 100 * low ? [1, 3] : [1, 2, 5];
    const ticks = range(Math.floor(Math.log10(from)), Math.min(309, Math.log10(to)))
      .flatMap((power) => leads.map((lead) => lead * 10 ** power))
      .filter((value) => value >= from && value <= to);
    return {
      ...ticked(
        line,
        ticks.filter((_, at) => at % Math.ceil(ticks.length / 8) === 0),
        tickText,
      ),
      isLog: true,
    };
  }
  // Noise of a percent must not fill the chart as a regression would.
  const margin = Math.max(0.08 * (high - low), 0.1 * Math.abs(high) - (high - low) / 2);
  const [from, to] =
    scale === "near"
      ? [low < 0 ? low - margin : Math.max(0, low - margin), high + margin]
      : [Math.min(0, low), Math.max(0, 1.04 * high)];
  const line = scaleLinear([from, to > from ? to : from + 1], [0, 100]).nice(5);
  return ticked(line, line.ticks(5), tickText);
}

function ticked(
  place: Scale["place"],
  values: number[],
  labelOf: (value: number, highest: number) => string,
): Scale {
  return {
    place,
    ticks: values.map((value) => ({ at: place(value), label: labelOf(value, values[values.length - 1]) })),
  };
}

/** Drops the labels that would touch the one before. */
function spaced({ place, ticks }: Scale): Scale {
  const kept: Scale["ticks"] = [];
  for (const tick of ticks) {
    const last = kept.at(-1);
    if (!last || tick.at - last.at >= ROOM * (1 + (last.label.length + tick.label.length) / 2))
      kept.push(tick);
  }
  return { place, ticks: kept };
}
