// The Answer section. Every result that needs attention is here, as a card or else as a row of a table.
import { groupBy } from "@llmkit/core";
import { type ShiftCard, toneUrgency } from "../cards/shifts.js";
import { formatCount, formatFigure, formatTime, joinPresent } from "../format.js";
import { unique } from "../lists.js";
import type { Block, Card, Cell, Section, Table } from "../outline-types.js";
import type { DetailedRun, ReportRuns, RunSummary } from "../run-types.js";
import { urgencyOf } from "../selection.js";
import { CAPTION_FACTS, setupLabels } from "../setup.js";

const MAX_SHIFT_CARDS = 12;

export function answerSection(runs: ReportRuns, shifts: ShiftCard[]): Section {
  const { all, detailed } = runs;
  const shiftCards = shifts.map(({ card }) => card);
  const cards = [...runCards(runs), ...shiftCards.slice(0, MAX_SHIFT_CARDS)];
  const blocks: Block[] = cards.toSorted((a, b) => toneUrgency(b.tone) - toneUrgency(a.tone));
  const overflow = overflowTable(runs, shiftCards.slice(MAX_SHIFT_CARDS));
  if (overflow.rows.length > 0) blocks.push(overflow);
  if (detailed.length < all.length) blocks.push({ kind: "note", text: selectionNote(runs) });
  return { id: "answer", title: "Answer", groups: [{ blocks }] };
}

/** The most urgent come first. Among equals, comparisons come first. */
function runCards({ all, detailed }: ReportRuns): Card[] {
  const labels = setupLabelsOf(detailed);
  const comparisonRank = (run: RunSummary): number => (run.compared ? 1 : 0);
  return detailed
    .toSorted((a, b) => urgencyOf(b) - urgencyOf(a) || comparisonRank(b) - comparisonRank(a))
    .map((run) => {
      // Verdicts that contradict each other make sense only with their dates.
      const time = all.length > 1 && `${formatTime(run.startedMs)} UTC`;
      return { ...run.card, origin: joinPresent([run.card.origin, labels.get(run), time], " · ") };
    });
}

/** What tells each result from the others of its tool, such as `model=a`. */
function setupLabelsOf(runs: DetailedRun[]): Map<RunSummary, string> {
  const labelByRun = new Map<RunSummary, string>();
  for (const sameTool of groupBy(runs.filter(hasOneSetup), ({ tool }) => tool)) {
    const setups = sameTool.map(({ cases }) => cases[0].setup);
    const labels = setupLabels(setups, CAPTION_FACTS);
    for (const [at, run] of sameTool.entries()) labelByRun.set(run, labels[at]);
  }
  return labelByRun;
}

/** A result whose own cases differ in their setup has no one label. */
function hasOneSetup({ cases }: RunSummary): boolean {
  const setups = cases.map(({ setup }) => setup);
  return setups.length > 0 && setupLabels(setups, CAPTION_FACTS).every((label) => label === "");
}

/** Lists the results and the shifts that need attention and got no card. */
function overflowTable({ all, detailed }: ReportRuns, shiftCards: Card[]): Table {
  const drawnCards = new Set(detailed.map(({ card }) => card));
  const runs = all
    .filter((run) => urgencyOf(run) > 0 && !drawnCards.has(run.card))
    .reverse()
    .sort((a, b) => urgencyOf(b) - urgencyOf(a));
  const shiftRows = shiftCards.map(({ origin, title, tone }): Cell[] => [origin, "", { text: title, tone }]);
  return {
    kind: "table",
    title: "More results that need attention",
    sources: unique([...runs, ...shiftCards].flatMap(({ sources }) => sources)),
    columns: ["Result", "Started (UTC)", "Answer"],
    isStacked: true,
    rows: [...runs.map(runRow), ...shiftRows],
  };
}

function runRow({ card, status, problems, startedMs }: RunSummary): Cell[] {
  const text = status === "failed" ? problems[0] : card.title;
  return [card.origin, formatTime(startedMs), { text, tone: card.tone }];
}

function selectionNote({ all, detailed }: ReportRuns): string {
  const verb = detailed.length === 1 ? "is" : "are";
  const count = `${formatFigure(detailed.length)} of the ${formatCount(all.length, "result")} ${verb} drawn in full`;
  const others = detailed.some((run) => urgencyOf(run) > 0) ? ", and those that need attention" : "";
  return `${count}: the newest of each workload${others}. The warnings and the history cover all of them.`;
}
