// Writes the first line of a report. It is green only if no result's card, drawn or not, is red or amber.
import { sum } from "@llmkit/core";
import type { ShiftCard } from "./cards/shifts.js";
import { formatCount, formatFigure, joinPresent } from "./format.js";
import type { StatusLine, Tone } from "./outline-types.js";
import type { ReportRuns, RunSummary } from "./run-types.js";

export function statusLineOf({ all, unreadable }: ReportRuns, shifts: ShiftCard[]): StatusLine {
  const comparisons = all.filter((run) => run.compared);
  const otherRuns = all.filter((run) => !run.compared);
  const worseCount = comparisons.filter(({ status }) => status === "bad-verdict").length;
  const undecidedCount = comparisons.filter(({ status }) => status === "undecided").length;
  const failedCount = all.filter(({ problems }) => problems.length > 0).length;
  const warningCount = sum(all.map(({ warnings }) => warnings.length));

  const badNews = [
    worseCount > 0 && `${formatCount(worseCount, "comparison")} found the new version worse.`,
    shiftSentence(shifts, "bad"),
    answerSentence(otherRuns.filter(({ status }) => status === "bad-verdict")),
    failedCount > 0 && failureSentence(failedCount, all.length),
    unreadable.length > 0 && `${formatCount(unreadable.length, "file")} could not be read.`,
  ];
  const doubts = [
    undecidedCount > 0 && `${formatCount(undecidedCount, "comparison")} could not tell.`,
    shiftSentence(shifts, "warn"),
    answerSentence(otherRuns.filter(({ status }) => status === "undecided")),
    all.some(({ isUnmergedRank }) => isUnmergedRank) && "Some ranks are not merged.",
    warningCount > 0 && `${formatCount(warningCount, "warning")}.`,
  ];
  const otherNews = shiftSentence(shifts, "plain");

  if (badNews.some(Boolean)) {
    return { tone: "bad", text: joinPresent([...badNews, ...doubts, otherNews], " ") };
  }
  if (doubts.some(Boolean)) {
    return { tone: "warn", text: joinPresent(["No run failed.", ...doubts, otherNews], " ") };
  }
  return { tone: "good", text: joinPresent(["No run failed, and there are no warnings.", otherNews], " ") };
}

function failureSentence(failedCount: number, total: number): string {
  const subject = total > 1 ? `${formatFigure(failedCount)} of ${formatFigure(total)} results` : "The result";
  return `${subject} ${failedCount === 1 ? "has failures or is" : "have failures or are"} incomplete.`;
}

/** Quotes the most urgent of the shifts that have this tone. */
function shiftSentence(shifts: ShiftCard[], tone: Tone): string | undefined {
  const matching = shifts.filter(({ card }) => card.tone === tone);
  return matching.length > 0 ? `${matching[0].summary}${andMore(matching.length - 1)}.` : undefined;
}

/** Quotes the newest of the runs, which are oldest first. */
function answerSentence(runs: RunSummary[]): string | undefined {
  const newest = runs.at(-1);
  return newest && `${newest.label}: ${newest.card.title}${andMore(runs.length - 1)}.`;
}

function andMore(count: number): string {
  return count > 0 ? ` (and ${formatCount(count, "more result")})` : "";
}
