import { groupBy } from "@llmkit/core";
import { type ShiftCard, toneRank } from "../cards/shifts.js";
import type { Block, Section, Table } from "../model.js";
import type { FullRun, Run, Runs } from "../runs.js";
import { urgencyOf } from "../selection.js";
import { CAPTION_FACTS, setupLabels } from "../setup.js";
import { counted, figure, timeText } from "../words.js";

const MOST_SHIFT_CARDS = 12;

/** Every result that needs attention is here, as a card or else as a row. */
export function answers({ all, full }: Runs, shifts: ShiftCard[]): Section {
  const labels = labelsOf(full);
  const hasVerdict = (run: Run): number => Number(run.compared !== undefined);
  const runCards = full
    .toSorted((a, b) => urgencyOf(b) - urgencyOf(a) || hasVerdict(b) - hasVerdict(a))
    .map((run) => {
      // Verdicts that contradict each other make sense only with their dates.
      const time = all.length > 1 && `${timeText(run.startedMs)} UTC`;
      return { ...run.card, origin: [run.card.origin, labels.get(run), time].filter(Boolean).join(" · ") };
    });
  const shiftCards = shifts.map(({ card }) => card);
  const cards = [...runCards, ...shiftCards.slice(0, MOST_SHIFT_CARDS)].sort(
    (a, b) => toneRank(b.tone) - toneRank(a.tone),
  );

  const drawn = new Set(full.map(({ card }) => card));
  const undrawn = all.filter((run) => urgencyOf(run) > 0 && !drawn.has(run.card)).reverse();
  const overflow = [
    ...undrawn.sort((a, b) => urgencyOf(b) - urgencyOf(a)).map(rowOf),
    ...shiftCards
      .slice(MOST_SHIFT_CARDS)
      .map(({ origin, title, tone }) => [origin, "", { text: title, tone }]),
  ];
  const table: Table = {
    kind: "table",
    title: "More results that need attention",
    sources: [
      ...new Set([...undrawn, ...shiftCards.slice(MOST_SHIFT_CARDS)].flatMap(({ sources }) => sources)),
    ],
    columns: ["Result", "Started (UTC)", "Answer"],
    rows: overflow,
  };
  const blocks: Block[] = overflow.length > 0 ? [...cards, table] : cards;
  if (full.length < all.length) blocks.push({ kind: "note", text: selectionNote(full, all) });
  return { id: "answer", title: "Answer", groups: [{ blocks }] };
}

function selectionNote(full: Run[], all: Run[]): string {
  const verb = full.length === 1 ? "is" : "are";
  const count = `${figure(full.length)} of the ${counted(all.length, "result")} ${verb} drawn in full`;
  const others = full.some((run) => urgencyOf(run) > 0) ? ", and those that need attention" : "";
  return `${count}: the newest of each workload${others}. The warnings and the history cover all of them.`;
}

/** What tells each result from the others of its tool, such as `model=a`. */
function labelsOf(runs: FullRun[]): Map<Run, string> {
  // A result whose own cases differ has no one label.
  const uniform = runs.filter(({ cases }) => {
    const setups = cases.map(({ setup }) => setup);
    return setups.length > 0 && setupLabels(setups, CAPTION_FACTS).every((label) => label === "");
  });
  return new Map(
    groupBy(uniform, ({ tool }) => tool).flatMap((same) => {
      const labels = setupLabels(
        same.map(({ cases }) => cases[0].setup),
        CAPTION_FACTS,
      );
      return same.map((run, at) => [run, labels[at]]);
    }),
  );
}

function rowOf({ card, standing, problems, startedMs }: Run): Table["rows"][number] {
  const text = standing === "failed" ? problems[0] : card.title;
  return [card.origin, timeText(startedMs), { text, tone: card.tone }];
}
