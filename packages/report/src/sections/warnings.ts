// The Warnings section. It covers every result, drawn or not: failures first, and within a list the newest first.
import { groupBy } from "@llmkit/core";
import { formatCount, formatFigure, formatList } from "../format.js";
import type { Notice, Section } from "../outline-types.js";
import type { ReportRuns, RunSummary, UnreadableInput } from "../run-types.js";

const MAX_PROBLEM_LINES = 5000;
const MAX_LINES_PER_CODE = 100;
/** Nearly every short run has this warning, so it comes after the others. */
const COMMONEST_WARNING = "few-samples";

export function warningSection({ all, unreadable }: ReportRuns): Section {
  const runs = all.toReversed();
  const notices = [
    unreadableNotice(unreadable),
    failureNotice(runs),
    unmergedNotice(runs),
    ...warningNotices(runs),
  ];
  return {
    id: "warnings",
    title: "Warnings",
    groups: [{ blocks: notices.filter(({ lines }) => lines.length > 0) }],
  };
}

function unreadableNotice(inputs: UnreadableInput[]): Notice {
  return {
    kind: "notice",
    tone: "bad",
    title: "Files that could not be read",
    lines: inputs.map(({ label, unreadable }) => `${label}: ${unreadable}`),
    visibleLines: 10,
  };
}

function failureNotice(runs: RunSummary[]): Notice {
  const failed = runs.filter(({ problems }) => problems.length > 0);
  // Each run gets its share of the lines, so that none drops out.
  const linesPerRun = Math.ceil(MAX_PROBLEM_LINES / failed.length);
  return {
    kind: "notice",
    tone: "bad",
    title: "Failures and incomplete cases",
    note: runs.length > 1 ? `in ${formatCount(failed.length, "result")}` : undefined,
    lines: failed.flatMap((run) =>
      limitLines(run.problems, linesPerRun).map((line) => withFileName(line, run, runs)),
    ),
    visibleLines: 20,
  };
}

function unmergedNotice(runs: RunSummary[]): Notice {
  const unmerged = runs.filter(({ isUnmergedRank }) => isUnmergedRank);
  const lines = groupBy(unmerged, ({ runId }) => runId).map((ranks) => {
    const files = formatList(ranks.map(({ label }) => label));
    return `${ranks.length} of ${ranks[0].worldSize} ranks: ${files}`;
  });
  return {
    kind: "notice",
    tone: "warn",
    title: "Ranks that are not merged",
    note: "each covers a part of its run, and is left out of the history; llmkit merge joins them",
    lines,
    visibleLines: 3,
  };
}

/** Gives one notice for each warning code. */
function warningNotices(runs: RunSummary[]): Notice[] {
  const raised = runs.flatMap((run) => run.warnings.map((warning) => ({ run, warning })));
  const notices = groupBy(raised, ({ warning }) => warning.code).map((sameCode): Notice => {
    const resultCount = new Set(sameCode.map(({ run }) => run)).size;
    const lines = sameCode.map(({ run, warning }) => {
      const line = warning.case ? `${warning.case}: ${warning.message}` : warning.message;
      return withFileName(line, run, runs);
    });
    return {
      kind: "notice",
      tone: "warn",
      title: sameCode[0].warning.code,
      note:
        lines.length > 1
          ? `${formatFigure(lines.length)} times, in ${formatCount(resultCount, "result")}`
          : undefined,
      lines: limitLines(lines, MAX_LINES_PER_CODE),
      // Folding a single line away would save no room.
      visibleLines: lines.length > 2 ? 1 : 2,
    };
  });
  return notices.sort(
    (a, b) => Number(a.title === COMMONEST_WARNING) - Number(b.title === COMMONEST_WARNING),
  );
}

/** A report of one result has no need to name it. */
function withFileName(line: string, run: RunSummary, allRuns: RunSummary[]): string {
  return allRuns.length > 1 ? `${run.label}: ${line}` : line;
}

function limitLines(lines: string[], maxLines: number): string[] {
  const leftOut = lines.length - maxLines;
  if (leftOut <= 1) return lines;
  return [...lines.slice(0, maxLines), `and ${formatFigure(leftOut)} more, which the CSV report lists`];
}
