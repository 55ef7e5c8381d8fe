import { messageOf } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { Histogram } from "@llmkit/stats";
import { own, sourcesOf, spread } from "../cases.js";
import type { Block, Cell } from "../model.js";
import type { FullRun } from "../runs.js";
import { legendOf, MOST_SERIES, shownOf } from "../series.js";
import { labelOf, numberCell, titleOf } from "../words.js";

const MOST_PLOTS = 8;
const MOST_TABLED = 40;
const TABLED = [50, 90, 99, 99.9];
// Evenly spaced in log odds, from p1 to p99.99.
const DRAWN = Array.from({ length: 55 }, (_, at) => 100 / (1 + 99 * (99 * 9999) ** (-at / 54)));

export function distributions({ document: { cases } }: FullRun): Block[] {
  const namesOf = ({ repeats }: Case): string[] => repeats.flatMap((each) => Object.keys(each.distributions));
  const blocks: Block[] = [];
  const rows: Cell[][] = [];
  const tabled = new Set<Case>();
  let note: string | undefined;
  for (const name of [...new Set(cases.flatMap(namesOf))].slice(0, MOST_PLOTS)) {
    const measured = cases.filter((each) => namesOf(each).includes(name));
    const shown = spread(measured, MOST_TABLED);
    note ??= shownOf(shown, measured);
    const unit = name.endsWith("_ms") ? "ms" : "";
    const drawable = shown.flatMap((each) => {
      const histogram = pooled(each, name);
      if (typeof histogram === "string")
        blocks.push({ kind: "note", text: `${name} of ${each.name} is not shown: ${histogram}` });
      if (!(histogram instanceof Histogram)) return [];
      const figures = TABLED.map((p) => (supports(histogram, p) ? histogram.percentile(p) : undefined));
      const numbers = [histogram.count, histogram.min, ...figures, histogram.max].map((value) =>
        numberCell(value),
      );
      rows.push([labelOf(name, { unit }), legendOf(each, cases).name, ...numbers]);
      tabled.add(each);
      return supports(histogram, 90) ? { each, histogram } : [];
    });
    const drawn = spread(drawable, MOST_SERIES);
    if (drawn.length === 0) continue;
    blocks.push({
      ...{ kind: "plot", title: titleOf(name), note: shownOf(drawn, measured) },
      sources: sourcesOf(drawn.map(({ each }) => each)),
      x: { label: "Percentile", scale: "percentile" },
      y: { label: unit || name, scale: "wide" },
      series: drawn.map(({ each, histogram }) => ({
        ...legendOf(each, cases),
        lines: [DRAWN.filter((p) => supports(histogram, p)).map((x) => ({ x, y: histogram.percentile(x) }))],
      })),
    });
  }
  if (rows.length === 0) return blocks;
  const columns = ["Distribution", "Case", "Samples", "Min", ...TABLED.map((p) => `p${p}`), "Max"];
  const sources = sourcesOf([...tabled]);
  return [
    ...blocks,
    { kind: "table", title: "Percentiles", sources, columns, rows, note, folded: true, standsIn: true },
  ];
}

/** A percentile needs a sample beyond it. */
function supports({ count }: Histogram, p: number): boolean {
  return (count * Math.min(p, 100 - p)) / 100 >= 1 - 1e-6;
}

/** Over the whole repeats, as the metrics are, or over the others if there are none. Text says why it cannot be. */
function pooled({ repeats }: Case, name: string): Histogram | string | undefined {
  const whole = repeats.filter(({ complete }) => complete !== false);
  let all: Histogram | undefined;
  try {
    for (const repeat of whole.length > 0 ? whole : repeats) {
      const saved = own(repeat.distributions, name);
      if (saved?.count) all = all?.merge(Histogram.fromJSON(saved)) ?? Histogram.fromJSON(saved);
    }
  } catch (error) {
    return messageOf(error);
  }
  return all;
}
