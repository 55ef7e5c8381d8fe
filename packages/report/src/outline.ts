// Decides what a report says, and in what order.
import { groupBy } from "@llmkit/core";
import { shiftCards } from "./cards/shifts.js";
import { formatCount, formatFigure, formatTime, joinPresent } from "./format.js";
import { BASELINE_RUNS } from "./history/departure.js";
import { trendsOf } from "./history/trends.js";
import { unique } from "./lists.js";
import type { Block, BlockGroup, Cell, Outline, Section } from "./outline-types.js";
import type { DetailedRun, ReportRuns, RunSummary } from "./run-types.js";
import { answerSection } from "./sections/answers.js";
import { caseTables } from "./sections/case-tables.js";
import { checkTables } from "./sections/checks.js";
import { comparisonBlocks } from "./sections/comparisons.js";
import { costPlots } from "./sections/costs.js";
import { sweepPlots, tradeOffPlots } from "./sections/curves.js";
import { distributionBlocks } from "./sections/distributions.js";
import { environmentTable, runTable } from "./sections/files.js";
import { historyBlocks } from "./sections/history.js";
import { hasHitCurve, kvCacheBlocks } from "./sections/kv-cache.js";
import { rankAndWorkerBlocks } from "./sections/ranks-and-workers.js";
import { servingTrialBlocks } from "./sections/serving-trials.js";
import { decodeSurfaces } from "./sections/surfaces.js";
import { timelinePlots } from "./sections/timelines.js";
import { trialBlocks } from "./sections/trials.js";
import { warningSection } from "./sections/warnings.js";
import { statusLineOf } from "./status-line.js";
import { sweepsOf } from "./sweeps.js";

const MAX_TABLE_ROWS = 2000;

export function outlineOf(title: string, runs: ReportRuns): Outline {
  const { all, detailed, histories } = runs;
  const trends = trendsOf(histories.flat(), all);
  const shifts = shiftCards(trends);
  // A hit curve has a plot of its own, which a sweep over its capacities would only repeat.
  const sweeps = sweepsOf(detailed.filter((run) => !hasHitCurve(run)));
  const forEachRun = (blocksOf: (run: DetailedRun) => Block[]): BlockGroup[] =>
    detailed.map((run) => ({ title: `${run.tool} · ${run.label}`, blocks: blocksOf(run) }));

  const sections: Section[] = [
    answerSection(runs, shifts),
    warningSection(runs),
    {
      id: "comparisons",
      title: "Comparisons",
      intro: "Each change is new against base, with its interval. The tolerance is what counts as the same.",
      groups: forEachRun(comparisonBlocks),
    },
    {
      id: "trials",
      title: "Tuner trials",
      groups: [...forEachRun(servingTrialBlocks), ...forEachRun(trialBlocks)],
    },
    {
      id: "cost",
      title: "Cost against latency",
      intro:
        "Each line starts at a plan, its lowest point, and adds replicas. Down and to the left is better.",
      groups: forEachRun(costPlots),
    },
    {
      id: "kv-cache",
      title: "KV cache",
      intro:
        "The hit rate is the share of prompt tokens that an LRU cache holds. The knee gives 90% of the hits that the ceiling does.",
      groups: forEachRun(kvCacheBlocks),
    },
    {
      id: "cases",
      title: "Cases",
      intro: "A figure of several repeats comes with its lowest and highest repeat.",
      groups: forEachRun(caseTables),
    },
    {
      id: "latency",
      title: "Latency distributions",
      intro:
        "Repeats are pooled here, so a percentile can differ a little from the case's own. A percentile needs a sample beyond it to be shown.",
      groups: forEachRun(distributionBlocks),
    },
    {
      id: "trade-off",
      title: "Throughput against latency",
      intro: "Down and to the right is better. Where a line turns upward, more load only adds waiting.",
      groups: sweeps.map(tradeOffPlots),
    },
    {
      id: "timelines",
      title: "Timelines",
      intro: "One line a repeat. Rates count whole seconds only, and a case needs three to be drawn.",
      groups: forEachRun(timelinePlots),
    },
    {
      id: "sweeps",
      title: "Sweeps",
      intro: "Whiskers reach from the lowest repeat to the highest.",
      groups: sweeps.map(sweepPlots),
    },
    {
      id: "surface",
      title: "Decode surface",
      intro: "The dots are the profile's points, and the surface is flat between them.",
      groups: forEachRun(decodeSurfaces),
    },
    { id: "checks", title: "Checks", groups: forEachRun(checkTables) },
    { id: "parts", title: "Ranks and workers", groups: forEachRun(rankAndWorkerBlocks) },
    {
      id: "history",
      title: "History",
      intro: `Before is up to ${BASELINE_RUNS} earlier runs that neither failed nor left the history. As in a comparison, the figures are geometric means, so they can differ a little from a case's median.`,
      groups: [{ blocks: historyBlocks(trends, histories) }],
    },
    { id: "files", title: "Files", groups: [{ blocks: [runTable(all), ...detailed.map(environmentTable)] }] },
  ];
  return {
    title,
    subtitle: subtitleOf(all),
    status: statusLineOf(runs, shifts),
    sections: sections.map(tidySection).filter(({ groups }) => groups.length > 0),
  };
}

/** `runs` are oldest first. */
function subtitleOf(runs: RunSummary[]): string {
  const ends = [runs[0], runs[runs.length - 1]].map(({ startedMs }) => formatTime(startedMs));
  return `${formatCount(runs.length, "result")} · ${unique(ends).join(" to ")} UTC`;
}

/** Drops a section's empty groups, joins the groups that share a title, and truncates its long tables. */
function tidySection(section: Section): Section {
  const filled = section.groups.filter(({ blocks }) => blocks.length > 0);
  const groups = groupBy(filled, ({ title = "" }) => title).map((sameTitle) => ({
    ...sameTitle[0],
    blocks: sameTitle.flatMap(({ blocks }) => blocks).map(truncateTable),
  }));
  return { ...section, groups };
}

/** Rows that are marked as bad or doubtful stay, wherever they stand. */
function truncateTable(block: Block): Block {
  if (block.kind !== "table" || block.rows.length <= MAX_TABLE_ROWS) return block;
  const isMarked = (cell: Cell): boolean =>
    typeof cell !== "string" && (cell.tone === "bad" || cell.tone === "warn");
  const rows = block.rows.filter((row, at) => at < MAX_TABLE_ROWS || row.some(isMarked));
  const note = `The first ${formatFigure(MAX_TABLE_ROWS)} of ${formatFigure(block.rows.length)} rows, and any others that are marked as bad or doubtful.`;
  return { ...block, rows, note: joinPresent([block.note, note], " ") };
}
