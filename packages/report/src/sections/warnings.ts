// The Warnings section. It covers every result, drawn or not: failures first, and within a list the newest first.
import { groupBy } from "@llmkit/core";
import { lineAnchor, type NoticeKey } from "../anchors.js";
import { formatCount, formatFigure, formatList, joinPresent, titleOf } from "../format.js";
import type { Notice, NoticeLine, Section } from "../outline-types.js";
import type { ReportRuns, RunSummary, UnreadableInput } from "../run-types.js";

const MAX_PROBLEM_LINES = 5000;
const MAX_LINES_PER_CODE = 100;
/** Nearly every short run has this warning, so it comes after the others. */
const COMMONEST_WARNING = "few-samples";

interface WarnedRuns {
  /** Newest first. */
  runs: RunSummary[];
  /** The anchors that the drawn cards link to. */
  linked: Set<string | undefined>;
}

export function warningSection({ all, detailed, unreadable }: ReportRuns): Section {
  const linked = new Set(detailed.flatMap(({ card }) => card.flags.map(({ anchor }) => anchor)));
  const warned = { runs: all.toReversed(), linked };
  const notices = [
    unreadableNotice(unreadable),
    failureNotice(warned),
    unmergedNotice(warned),
    ...warningNotices(warned),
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
    lines: inputs.map(({ label, unreadable }) => ({ text: `${label}: ${unreadable}` })),
    visibleLines: 10,
  };
}

function failureNotice(warned: WarnedRuns): Notice {
  const failed = warned.runs.filter(({ problems }) => problems.length > 0);
  // Each run gets its share of the lines, so that none drops out.
  const linesPerRun = Math.ceil(MAX_PROBLEM_LINES / failed.length);
  return {
    kind: "notice",
    tone: "bad",
    title: "Failures and incomplete cases",
    note: warned.runs.length > 1 ? `in ${formatCount(failed.length, "result")}` : undefined,
    lines: failed.flatMap((run) => limitLines(linesOf(run, run.problems, "failures", warned), linesPerRun)),
    visibleLines: 20,
  };
}

function unmergedNotice({ runs }: WarnedRuns): Notice {
  const unmerged = runs.filter(({ isUnmergedRank }) => isUnmergedRank);
  const lines = groupBy(unmerged, ({ runId }) => runId).map((ranks) => {
    const files = formatList(ranks.map(({ label }) => label));
    return {
      text: `${ranks.length} of ${ranks[0].worldSize} ranks: ${files}`,
      anchor: lineAnchor(ranks[0], "unmerged"),
    };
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
function warningNotices(warned: WarnedRuns): Notice[] {
  const raised = warned.runs.flatMap((run) =>
    groupBy(run.warnings, ({ code }) => code).map((warnings) => ({ run, code: warnings[0].code, warnings })),
  );
  const byCode = groupBy(raised, ({ code }) => code);
  byCode.sort((a, b) => Number(a[0].code === COMMONEST_WARNING) - Number(b[0].code === COMMONEST_WARNING));
  return byCode.map((sameCode) => {
    const { code } = sameCode[0];
    const lines = sameCode.flatMap(({ run, warnings }) => {
      const texts = warnings.map((each) => (each.case ? `${each.case}: ${each.message}` : each.message));
      return linesOf(run, texts, `code:${code}`, warned);
    });
    const count = `${formatFigure(lines.length)} times, in ${formatCount(sameCode.length, "result")}`;
    return {
      kind: "notice",
      tone: "warn",
      title: titleOf(code.replaceAll("-", "_")),
      note: joinPresent([code, lines.length > 1 && count], " · "),
      lines: limitLines(lines, MAX_LINES_PER_CODE),
      // Folding a single line away would save no room.
      visibleLines: lines.length > 2 ? 1 : 2,
    };
  });
}

/** The first of a run's lines in a notice is the one that its card links to. */
function linesOf(run: RunSummary, texts: string[], notice: NoticeKey, warned: WarnedRuns): NoticeLine[] {
  const anchor = lineAnchor(run, notice);
  return texts.map((text, at) => ({
    // A report of one result has no need to name it.
    text: warned.runs.length > 1 ? `${run.label}: ${text}` : text,
    anchor: at === 0 && warned.linked.has(anchor) ? anchor : undefined,
  }));
}

/** A line that a card links to is always kept. */
function limitLines(lines: NoticeLine[], maxLines: number): NoticeLine[] {
  const kept = lines.filter(({ anchor }, at) => at < maxLines || anchor);
  const leftOut = lines.length - kept.length;
  if (leftOut <= 1) return lines;
  return [...kept, { text: `and ${formatFigure(leftOut)} more, which the CSV report lists` }];
}
