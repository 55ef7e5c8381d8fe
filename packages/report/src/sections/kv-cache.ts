// The section on KV caches: the hit rate against the capacity, and what each tier adds and needs.
import { formatBytes } from "@llmkit/core";
import type { Case, CurvePoint } from "@llmkit/results";
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { formatFigure, joinPresent } from "../format.js";
import { formatPercent, tierFigure, tierTitle } from "../kv-tiers.js";
import type { Block, Cell, HintedPoint, Plot, Series, Table } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

type Sizing = Extras["kvCache"];
type Tiers = NonNullable<Sizing["deployment"]>["tiers"];

/** A tier with two copies stands at half its size, and rounding to whole tokens takes far less off. */
const MAX_SHARE_WITH_COPIES = 0.75;

const TIER_ROWS: [title: string, metric: string, format: (value: number) => string][] = [
  ["Hits, with the tiers above", "hit_rate", formatPercent],
  ["Hits that it adds", "added_hit_rate", formatPercent],
  ["Mean TTFT when idle (ms)", "ttft_ms", formatFigure],
  ["TTFT saved (ms)", "ttft_saved_ms", formatFigure],
  ["GPUs busy with prefill", "prefill_gpus", formatFigure],
  ["GPUs saved", "gpus_saved", formatFigure],
  ["Reads (GiB/s)", "needed_read_gib_per_s", formatFigure],
  ["Writes (GiB/s)", "needed_write_gib_per_s", formatFigure],
  ["Share of its speed", "busy_share", formatPercent],
  ["The same in the busiest minute", "peak_busy_share", formatPercent],
  ["Drive writes a day", "drive_writes_per_day", formatFigure],
  ["Loading wins from (tokens)", "break_even_tokens", formatFigure],
];

export function hasHitCurve({ document }: DetailedRun): boolean {
  return readExtras(document).kvCache !== undefined;
}

export function kvCacheBlocks({ document }: DetailedRun): Block[] {
  const { kvCache } = readExtras(document);
  if (!kvCache) return [];
  const tiers = kvCache.deployment?.tiers ?? [];
  return [curvePlot(kvCache, tiers), ...(tiers.length > 0 ? [tierTable(tiers, document.cases)] : [])];
}

function curvePlot({ curve, knee, ceiling }: Sizing, tiers: Tiers): Plot {
  const named: [string, CurvePoint | undefined][] = [
    ["Knee", knee],
    ["Ceiling", ceiling],
    ...tiers.map(({ name, onCurve }): [string, CurvePoint] => [tierTitle(name), onCurve]),
  ];
  const marks = named.flatMap(([name, point]) => (point && isDrawable(point) ? { name, point } : []));
  // The line goes through the marks, and so reaches a tier that lies beyond the ceiling.
  const line = [...curve.filter(isDrawable), ...marks.map(({ point }) => point)]
    .sort((a, b) => a.capacityBytes - b.capacityBytes)
    .map(plotPoint);
  const markSeries = marks.map(
    ({ name, point }): Series => ({
      name: `${name}, ${formatBytes(point.capacityBytes)}`,
      hasDots: true,
      isScatter: true,
      lines: [[{ ...plotPoint(point), label: name }]],
    }),
  );
  const hasCopies = tiers.some(
    ({ capacityBytes, onCurve }) => onCurve.capacityBytes < MAX_SHARE_WITH_COPIES * capacityBytes,
  );
  return {
    kind: "plot",
    title: "Hit rate by capacity",
    sources: ["simulated"],
    note: hasCopies
      ? "Where several ranks keep the same KV, a tier stands at the size of one copy."
      : undefined,
    x: { label: "Capacity", scale: "doubling", isBytes: true },
    y: { label: "% of prompt tokens", scale: "linear" },
    series: [{ name: "", lines: [line] }, ...markSeries],
  };
}

/** A logarithmic axis has no place for a tier that holds nothing. */
function isDrawable({ capacityBytes }: CurvePoint): boolean {
  return capacityBytes > 0;
}

function plotPoint({ capacityBytes, hitRate }: CurvePoint): HintedPoint {
  return {
    x: capacityBytes,
    y: 100 * hitRate,
    hint: `${formatPercent(hitRate)} with ${formatBytes(capacityBytes)}`,
  };
}

function tierTable(allTiers: Tiers, cases: Case[]): Table {
  // A phone shows two columns of figures, so beside other tiers the GPU pool goes in the note.
  const judged = allTiers.filter(({ verdict }) => verdict);
  const tiers = judged.length > 0 ? judged : allTiers;
  const figureRows = TIER_ROWS.flatMap(([title, metric, format]): Cell[][] => {
    const values = tiers.map(({ name }) => tierFigure(cases, name, metric));
    if (values.every((value) => value === undefined)) return [];
    return [[title, ...values.map((value) => rightAligned(value === undefined ? "n/a" : format(value)))]];
  });
  const verdictCells = tiers.map(({ verdict }): Cell => {
    if (!verdict) return rightAligned("n/a");
    return verdict.isWorthHaving
      ? { text: "yes", isNumber: true, tone: "good" }
      : { text: "no", isNumber: true, tone: "warn" };
  });
  return {
    kind: "table",
    title: "Tiers",
    sources: ["estimated"],
    note: judged.length > 0 ? baselineNote(cases) : "The GPU pool is set against having no cache.",
    columns: ["Tier", ...tiers.map(({ name }) => tierTitle(name))],
    rows: [
      ...(judged.length > 0 ? [["Worth having", ...verdictCells]] : []),
      ["Capacity", ...tiers.map(({ capacityBytes }) => rightAligned(formatBytes(capacityBytes)))],
      ...figureRows,
    ],
  };
}

function baselineNote(cases: Case[]): string {
  const hitRate = tierFigure(cases, "gpu", "hit_rate");
  const ttftMs = tierFigure(cases, "gpu", "ttft_ms");
  const sentences = [
    hitRate !== undefined &&
      ttftMs !== undefined &&
      `The GPU pool alone serves ${formatPercent(hitRate)} of the prompt tokens, with a mean TTFT of ${formatFigure(ttftMs)} ms.`,
    "Each tier is set against those above it. A tier that cannot carry its rates has no savings.",
  ];
  return joinPresent(sentences, " ");
}

function rightAligned(text: string): Cell {
  return { text, isNumber: true };
}
