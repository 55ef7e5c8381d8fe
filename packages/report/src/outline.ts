// Decides what a report says, and in what order.
import { groupBy } from "@llmkit/system";
import type { Block, Group, Outline, Section } from "./model.js";
import type { FullRun, Runs } from "./runs.js";
import { answers } from "./sections/answers.js";
import { caseTables } from "./sections/case-tables.js";
import { checks } from "./sections/checks.js";
import { comparisons } from "./sections/comparisons.js";
import { sweepPlots, tradeOffPlots } from "./sections/curves.js";
import { distributions } from "./sections/distributions.js";
import { environmentTable, isBad, runTable } from "./sections/files.js";
import { history } from "./sections/history.js";
import { parts } from "./sections/parts.js";
import { surfaces } from "./sections/surfaces.js";
import { timelines } from "./sections/timelines.js";
import { trials } from "./sections/trials.js";
import { warnings } from "./sections/warnings.js";
import { sweepsOf } from "./sweeps.js";
import { counted, figure, timeText } from "./words.js";

const MOST_ROWS = 2000;

export function outlineOf(title: string, runs: Runs): Outline {
  const { all, full } = runs;
  const byRun = (blocksOf: (run: FullRun) => Block[]): Group[] =>
    full.map((run) => ({ title: `${run.tool} · ${run.label}`, blocks: blocksOf(run) }));
  const sweeps = sweepsOf(full);
  const sections: Section[] = [
    answers(runs),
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
      ...{ id: "history", title: "History", groups: [{ blocks: history(all) }] },
      intro:
        "Before is the median of the last 10 earlier runs in which nothing failed. A change here is no verdict: llmkit compare gives one.",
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
    status: statusOf(runs),
    sections: sections.filter(({ groups }) => groups.length > 0),
  };
}

/** Rows that are marked bad stay, wherever they stand. */
function shortened(block: Block): Block {
  if (block.kind !== "table" || block.rows.length <= MOST_ROWS) return block;
  const rows = block.rows.filter(
    (row, at) => at < MOST_ROWS || row.some((cell) => typeof cell !== "string" && cell.tone === "bad"),
  );
  const cut = `The first ${figure(MOST_ROWS)} of ${figure(block.rows.length)} rows, and any others that are marked as bad.`;
  return { ...block, rows, note: [block.note, cut].filter(Boolean).join(" ") };
}

function statusOf({ all, unreadable }: Runs): Outline["status"] {
  const count = (verdict: string): number => all.filter((run) => run.verdict === verdict).length;
  const failed = all.filter(
    (run) => isBad(run) && (run.problems.length > 0 || run.verdict !== "worse"),
  ).length;
  const raised = all.reduce((sum, { warnings }) => sum + warnings.length, 0);
  const [worse, open] = [count("worse"), count("cannot-tell")];
  const bad = [
    worse > 0 && `${counted(worse, "comparison")} found the new version worse.`,
    failed > 0 &&
      `${all.length > 1 ? `${figure(failed)} of ${figure(all.length)} results` : "The result"} ${failed === 1 ? "has failures or is" : "have failures or are"} incomplete.`,
    unreadable.length > 0 && `${counted(unreadable.length, "file")} could not be read.`,
  ].filter(Boolean);
  const doubts = [
    open > 0 && `${counted(open, "comparison")} could not tell.`,
    all.some(({ isPart }) => isPart) && "Some ranks are not merged.",
    raised > 0 && `${counted(raised, "warning")}.`,
  ].filter(Boolean);
  if (bad.length > 0) return { tone: "bad", text: [...bad, ...doubts].join(" ") };
  if (doubts.length > 0) return { tone: "warn", text: ["No run failed.", ...doubts].join(" ") };
  return { tone: "good", text: "No run failed, and there are no warnings." };
}
