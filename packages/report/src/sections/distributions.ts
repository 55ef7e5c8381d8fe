// The Latency distributions section: percentile curves and a table, from each case's histograms pooled over its repeats.
import { messageOf } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { Histogram } from "@llmkit/stats";
import { sourcesOf } from "../cases.js";
import { formatFigure, numberCell, titleOf, titleWithUnit } from "../format.js";
import { legendOf, shareAmongPlots, subsetNote } from "../legend.js";
import { getOwn, pickEvenly, unique } from "../lists.js";
import type { Block, Cell, Plot, Table } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

const MAX_DISTRIBUTIONS = 8;
const MAX_TABLE_CASES = 64;
const TABLE_PERCENTILES = [50, 90, 99, 99.9];
/** A case with too few samples for this percentile gets no curve. */
const MIN_CURVE_PERCENTILE = 90;

/** A curve's points are round percentiles, which lie about evenly on an axis of log odds. */
const CURVE_PERCENTILES = [
  1, 1.5, 2, 3, 4, 5, 7, 10, 12.5, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 87.5, 90, 92,
  93, 94, 95, 96, 97, 97.5, 98, 98.5, 99, 99.2, 99.4, 99.5, 99.6, 99.7, 99.8, 99.85, 99.9, 99.93, 99.95,
  99.97, 99.98, 99.99,
];

/** One case's histogram of one distribution, such as `ttft_ms`. */
interface PooledCase {
  name: string;
  case: Case;
  histogram: Histogram;
}

export function distributionBlocks({ document: { cases } }: DetailedRun): Block[] {
  const blocks: Block[] = [];
  const tabled: PooledCase[] = [];
  let tableNote: string | undefined;
  for (const name of unique(cases.flatMap(distributionNames)).slice(0, MAX_DISTRIBUTIONS)) {
    const measured = cases.filter((each) => distributionNames(each).includes(name));
    const picked = pickEvenly(measured, MAX_TABLE_CASES);
    tableNote ??= subsetNote(picked, measured);
    const pooled: PooledCase[] = [];
    for (const each of picked) {
      try {
        const histogram = poolRepeats(each, name);
        if (histogram) pooled.push({ name, case: each, histogram });
      } catch (error) {
        blocks.push({ kind: "note", text: `${name} of ${each.name} is not shown: ${messageOf(error)}` });
      }
    }
    tabled.push(...pooled);
    const drawable = pooled.filter(({ histogram }) => hasSampleBeyond(histogram, MIN_CURVE_PERCENTILE));
    const note = curvesNote(drawable, pooled, measured);
    for (const drawn of shareAmongPlots(drawable))
      blocks.push({ ...percentilePlot(name, drawn, cases), note });
  }
  if (tabled.length > 0) blocks.push({ ...percentileTable(tabled, cases), note: tableNote });
  return blocks;
}

/** Says which cases have no curve, and why. */
function curvesNote(drawable: PooledCase[], pooled: PooledCase[], measured: Case[]): string | undefined {
  const subset = subsetNote(drawable, measured);
  return subset && drawable.length < pooled.length ? `${subset} A curve needs at least 10 samples.` : subset;
}

function distributionNames({ repeats }: Case): string[] {
  return repeats.flatMap(({ distributions }) => Object.keys(distributions));
}

/**
 * Merges the histograms of the complete repeats, as the metrics do, or of all repeats if none is complete.
 * It gives undefined if they hold no sample, and throws if one is damaged.
 */
function poolRepeats({ repeats }: Case, name: string): Histogram | undefined {
  const complete = repeats.filter((repeat) => repeat.complete !== false);
  let pooled: Histogram | undefined;
  for (const repeat of complete.length > 0 ? complete : repeats) {
    const saved = getOwn(repeat.distributions, name);
    if (!saved?.count) continue;
    const histogram = Histogram.fromJSON(saved);
    pooled = pooled ? pooled.merge(histogram) : histogram;
  }
  return pooled;
}

function percentilePlot(name: string, drawn: PooledCase[], allCases: Case[]): Plot {
  return {
    kind: "plot",
    title: titleOf(name),
    sources: sourcesOf(drawn.map((pooled) => pooled.case)),
    x: { label: "Percentile", scale: "percentile" },
    y: { label: unitOf(name) || name, scale: "log-if-wide" },
    series: drawn.map((pooled) => {
      const percentiles = CURVE_PERCENTILES.filter((percentile) =>
        hasSampleBeyond(pooled.histogram, percentile),
      );
      const curve = percentiles.map((percentile) => {
        const y = pooled.histogram.percentile(percentile);
        return { x: percentile, y, hint: `p${percentile}: ${formatFigure(y)} ${unitOf(name)}`.trim() };
      });
      return { ...legendOf(pooled.case, allCases), lines: [curve] };
    }),
  };
}

function percentileTable(tabled: PooledCase[], allCases: Case[]): Table {
  const percentileColumns = TABLE_PERCENTILES.map((percentile) => `p${percentile}`);
  return {
    kind: "table",
    title: "Percentiles",
    sources: sourcesOf(tabled.map((pooled) => pooled.case)),
    columns: ["Distribution", "Case", "Samples", "Min", ...percentileColumns, "Max"],
    rows: tabled.map((pooled) => percentileRow(pooled, allCases)),
    nameColumns: 2,
    isFolded: true,
    replacesCharts: true,
  };
}

function percentileRow(pooled: PooledCase, allCases: Case[]): Cell[] {
  const { name, histogram } = pooled;
  const percentiles = TABLE_PERCENTILES.map((percentile) =>
    hasSampleBeyond(histogram, percentile) ? histogram.percentile(percentile) : undefined,
  );
  const figures = [histogram.count, histogram.min, ...percentiles, histogram.max];
  return [
    titleWithUnit(name, { unit: unitOf(name) }),
    legendOf(pooled.case, allCases).name,
    ...figures.map((figure) => numberCell(figure)),
  ];
}

/** Without a sample beyond it, a percentile is only the minimum or the maximum under another name. */
function hasSampleBeyond({ count }: Histogram, percentile: number): boolean {
  const samplesBeyond = (count * Math.min(percentile, 100 - percentile)) / 100;
  // The allowance is for rounding, since 100 - 99.9 is a little under 0.1.
  return samplesBeyond >= 1 - 1e-6;
}

function unitOf(distributionName: string): string {
  return distributionName.endsWith("_ms") ? "ms" : "";
}
