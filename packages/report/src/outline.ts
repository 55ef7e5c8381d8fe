// Decides what a report says, and in what order.
import { groupBy } from "@llmkit/core";
import { shiftCards } from "./cards/shifts.js";
import { BASELINE_RUNS } from "./history/departure.js";
import { trendsOf } from "./history/trends.js";
import type { Block, Cell, Group, Outline, Section } from "./model.js";
import type { FullRun, Runs } from "./runs.js";
import { answers } from "./sections/answers.js";
import { caseTables } from "./sections/case-tables.js";
import { checks } from "./sections/checks.js";
import { comparisons } from "./sections/comparisons.js";
import { sweepPlots, tradeOffPlots } from "./sections/curves.js";
import { distributions } from "./sections/distributions.js";
import { environmentTable, runTable } from "./sections/files.js";
import { history } from "./sections/history.js";
import { parts } from "./sections/parts.js";
import { surfaces } from "./sections/surfaces.js";
import { timelines } from "./sections/timelines.js";
import { trials } from "./sections/trials.js";
import { warnings } from "./sections/warnings.js";
import { statusOf } from "./status.js";
import { sweepsOf } from "./sweeps.js";
import { counted, figure, timeText } from "./words.js";

const MOST_ROWS = 2000;

export function outlineOf(title: string, runs: Runs): Outline {
  const { all, full, histories } = runs;
  const trends = trendsOf(histories.flat(), all);
  const shifts = shiftCards(trends);
  const byRun = (blocksOf: (run: FullRun) => Block[]): Group[] =>
    full.map((run) => ({ title: `${run.tool} · ${run.label}`, blocks: blocksOf(run) }));
  const sweeps = sweepsOf(full);
  const sections: Section[] = [
    answers(runs, shifts),
    warnings(runs),
    {
      ...{ id: "comparisons", title: "Comparisons", groups: byRun(comparisons) },
      intro: "Each change is new against base, with its interval. The tolerance is what counts as the same.",
    },
    {
      ...{ id: "cases", title: "Cases", groups: byRun(caseTables) },
      intro: "A figure of several repeats comes with its lowest and highest repeat.",
    },
    {
      ...{ id: "latency", title: "Latency distributions", groups: byRun(distributions) },
      intro:
        "Repeats are pooled here, so a percentile can differ a little from the case's own. A percentile needs a sample beyond it to be shown.",
    },
    {
      ...{ id: "trade-off", title: "Throughput against latency", groups: sweeps.map(tradeOffPlots) },
      intro: "Down and to the right is better. Where a line turns upward, more load only adds waiting.",
    },
    {
      ...{ id: "timelines", title: "Timelines", groups: byRun(timelines) },
      intro: "One line a repeat. Rates count whole seconds only, and a case needs three to be drawn.",
    },
    {
      ...{ id: "sweeps", title: "Sweeps", groups: sweeps.map(sweepPlots) },
      intro: "Whiskers reach from the lowest repeat to the highest.",
    },
    {
      ...{ id: "surface", title: "Decode surface", groups: byRun(surfaces) },
      intro: "The dots are the profile's points, and the surface is flat between them.",
    },
    { id: "trials", title: "Tuner trials", groups: byRun(trials) },
    { id: "checks", title: "Checks", groups: byRun(checks) },
    { id: "parts", title: "Ranks and workers", groups: byRun(parts) },
    {
      id: "history",
      title: "History",
      groups: [{ blocks: history(trends, histories) }],
      intro: `Before is up to ${BASELINE_RUNS} earlier runs that neither failed nor left the history. As in a comparison, the figures are geometric means, so they can differ a little from a case's median.`,
    },
    { id: "files", title: "Files", groups: [{ blocks: [runTable(all), ...full.map(environmentTable)] }] },
  ];
  for (const section of sections) {
    const filled = section.groups.filter(({ blocks }) => blocks.length > 0);
    section.groups = groupBy(filled, ({ title = "" }) => title).map((same) => ({
      title: same[0].title,
      blocks: same.flatMap(({ blocks }) => blocks).map(shortened),
    }));
  }
  const span = new Set([all[0], all[all.length - 1]].map(({ startedMs }) => timeText(startedMs)));
  return {
    title,
    subtitle: `${counted(all.length, "result")} · ${[...span].join(" to ")} UTC`,
    status: statusOf(runs, shifts),
    sections: sections.filter(({ groups }) => groups.length > 0),
  };
}

/** Rows that are marked as bad or doubtful stay, wherever they stand. */
function shortened(block: Block): Block {
  if (block.kind !== "table" || block.rows.length <= MOST_ROWS) return block;
  const isMarked = (cell: Cell): boolean =>
    typeof cell !== "string" && (cell.tone === "bad" || cell.tone === "warn");
  const rows = block.rows.filter((row, at) => at < MOST_ROWS || row.some(isMarked));
  const cut = `The first ${figure(MOST_ROWS)} of ${figure(block.rows.length)} rows, and any others that are marked as bad or doubtful.`;
  return { ...block, rows, note: [block.note, cut].filter(Boolean).join(" ") };
}
