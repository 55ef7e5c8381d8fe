// The first line of a report. It is green only if no card below it, drawn or not, is red or amber.
import type { ShiftCard } from "./cards/shifts.js";
import type { Outline, Tone } from "./model.js";
import type { Run, Runs } from "./runs.js";
import { counted, figure } from "./words.js";

export function statusOf({ all, unreadable }: Runs, shifts: ShiftCard[]): Outline["status"] {
  const comparisons = all.filter((run) => run.compared);
  const others = all.filter((run) => !run.compared);
  const worse = comparisons.filter(({ standing }) => standing === "bad-verdict").length;
  const open = comparisons.filter(({ standing }) => standing === "open").length;
  const failed = all.filter(({ problems }) => problems.length > 0).length;
  const raised = all.reduce((sum, { warnings }) => sum + warnings.length, 0);
  const bad = [
    worse > 0 && `${counted(worse, "comparison")} found the new version worse.`,
    shiftSentence(shifts, "bad"),
    answerSentence(others.filter(({ standing }) => standing === "bad-verdict")),
    failed > 0 && failureSentence(failed, all.length),
    unreadable.length > 0 && `${counted(unreadable.length, "file")} could not be read.`,
  ].filter(Boolean);
  const doubts = [
    open > 0 && `${counted(open, "comparison")} could not tell.`,
    shiftSentence(shifts, "warn"),
    answerSentence(others.filter(({ standing }) => standing === "open")),
    all.some(({ isPart }) => isPart) && "Some ranks are not merged.",
    raised > 0 && `${counted(raised, "warning")}.`,
  ].filter(Boolean);
  const news = [shiftSentence(shifts, "plain")].filter(Boolean);
  if (bad.length > 0) return { tone: "bad", text: [...bad, ...doubts, ...news].join(" ") };
  if (doubts.length > 0) return { tone: "warn", text: ["No run failed.", ...doubts, ...news].join(" ") };
  return { tone: "good", text: ["No run failed, and there are no warnings.", ...news].join(" ") };
}

function failureSentence(failed: number, total: number): string {
  const subject = total > 1 ? `${figure(failed)} of ${figure(total)} results` : "The result";
  return `${subject} ${failed === 1 ? "has failures or is" : "have failures or are"} incomplete.`;
}

/** Quotes the most urgent of the shifts that have this tone. */
function shiftSentence(shifts: ShiftCard[], tone: Tone): string | undefined {
  const same = shifts.filter(({ card }) => card.tone === tone);
  return same.length > 0 ? `${same[0].summary}${andMore(same)}.` : undefined;
}

/** Quotes the newest of the results, which are oldest first. */
function answerSentence(runs: Run[]): string | undefined {
  const newest = runs.at(-1);
  return newest && `${newest.label}: ${newest.card.title}${andMore(runs)}.`;
}

function andMore({ length }: readonly unknown[]): string {
  return length > 1 ? ` (and ${counted(length - 1, "more result")})` : "";
}
