import type { Case } from "@llmkit/results";
import { Histogram } from "@llmkit/stats";
import { messageOf } from "@llmkit/system";
import { own, sourcesOf, spread } from "../cases.js";
import type { Block, Cell } from "../model.js";
import type { FullRun } from "../runs.js";
import { MOST_SERIES, seriesName, shownOf } from "../series.js";
import { numberCell, titleOf } from "../words.js";

const MOST_PLOTS = 8;
const TABLED = [50, 90, 99, 99.9];
// Evenly spaced in log odds, from p1 to p99.99.
const DRAWN = Array.from({ length: 55 }, (_, at) => 100 / (1 + 99 * (99 * 9999) ** (-at / 54)));

export function distributions({ document: { cases } }: FullRun): Block[] {
  const namesOf = ({ repeats }: Case): string[] => repeats.flatMap((each) => Object.keys(each.distributions));
  const measured = cases.filter((each) => namesOf(each).length > 0);
  const shown = spread(measured, MOST_SERIES);
  const blocks: Block[] = [];
  const rows: Cell[][] = [];
  for (const name of [...new Set(shown.flatMap(namesOf))].slice(0, MOST_PLOTS)) {
    const pools = shown.flatMap((each) => {
      try {
        const histogram = pooled(each, name);
        return histogram ? { each, histogram, label: seriesName(each, shown) } : [];
      } catch (error) {
        blocks.push({ kind: "note", text: `${name} of ${each.name} is not drawn: ${messageOf(error)}` });
        return [];
      }
    });
    const title = titleOf(name) + (name.endsWith("_ms") ? " (ms)" : "");
    for (const { histogram, label } of pools) {
      const figures = TABLED.map((p) => (supports(histogram, p) ? histogram.percentile(p) : undefined));
      rows.push([
        title,
        label,
        ...[histogram.count, histogram.min, ...figures, histogram.max].map((value) => numberCell(value)),
      ]);
    }
    const series = pools.map(({ histogram, label }) => ({
      name: label,
      lines: [DRAWN.filter((p) => supports(histogram, p)).map((x) => ({ x, y: histogram.percentile(x) }))],
    }));
    if (!series.some(({ lines }) => lines[0].length > 1)) continue;
    blocks.push({
      ...{ kind: "plot", title: titleOf(name), series, note: shownOf(shown, measured) },
      sources: sourcesOf(pools.map(({ each }) => each)),
      x: { label: "Percentile", scale: "percentile" },
      y: { label: name.endsWith("_ms") ? "ms" : name, scale: "wide" },
    });
  }
  if (rows.length === 0) return blocks;
  const columns = ["Distribution", "Case", "Samples", "Min", ...TABLED.map((p) => `p${p}`), "Max"];
  const note = shownOf(shown, measured);
  return [
    ...blocks,
    {
      kind: "table",
      title: "Percentiles",
      sources: sourcesOf(shown),
      columns,
      rows,
      note,
      folded: true,
      standsIn: true,
    },
  ];
}

/** A percentile needs a sample beyond it. */
function supports({ count }: Histogram, p: number): boolean {
  return (count * Math.min(p, 100 - p)) / 100 >= 1 - 1e-6;
}

/** Over the whole repeats, as the metrics are, or over the others if there are none. */
function pooled({ repeats }: Case, name: string): Histogram | undefined {
  const whole = repeats.filter(({ complete }) => complete !== false);
  let all: Histogram | undefined;
  for (const repeat of whole.length > 0 ? whole : repeats) {
    const saved = own(repeat.distributions, name);
    if (saved?.count) all = all?.merge(Histogram.fromJSON(saved)) ?? Histogram.fromJSON(saved);
  }
  return all;
}
