import { groupBy } from "@llmkit/core";
import type { Notice, Section } from "../model.js";
import type { Run, Runs } from "../runs.js";
import { counted, figure, listed } from "../words.js";

const MOST_PROBLEMS = 5000;
const MOST_WARNINGS_OF_A_KIND = 100;

/** Failures first, and the newest first. */
export function warnings({ all, unreadable }: Runs): Section {
  const runs = all.toReversed();
  const lineOf = ({ label }: Run, text: string): string => (all.length > 1 ? `${label}: ${text}` : text);
  const failed = runs.filter(({ problems }) => problems.length > 0);
  // Each run gets its share of the lines, so that none drops out.
  const share = Math.ceil(MOST_PROBLEMS / failed.length);
  const problems = failed.flatMap((run) => capped(run.problems, share).map((text) => lineOf(run, text)));
  const parts = groupBy(
    runs.filter(({ isPart }) => isPart),
    ({ runId }) => runId,
  );
  const raised = runs.flatMap((run) => run.warnings.map((warning) => ({ run, ...warning })));
  const kinds = groupBy(raised, ({ code }) => code).sort(
    (a, b) => Number(a[0].code === "few-samples") - Number(b[0].code === "few-samples"),
  );

  const blocks: Notice[] = [
    {
      ...{ kind: "notice", tone: "bad", title: "Files that could not be read", shown: 10 },
      lines: unreadable.map(({ label, unreadable }) => `${label}: ${unreadable}`),
    },
    {
      ...{ kind: "notice", tone: "bad", title: "Failures and incomplete cases", shown: 20 },
      note: all.length > 1 ? `in ${counted(failed.length, "result")}` : undefined,
      lines: problems,
    },
    {
      ...{ kind: "notice", tone: "warn", title: "Ranks that are not merged", shown: 3 },
      note: "each covers a part of its run, and is left out of the history; llmkit merge joins them",
      lines: parts.map(
        (ranks) =>
          `${ranks.length} of ${ranks[0].worldSize} ranks: ${listed(ranks.map(({ label }) => label))}`,
      ),
    },
    ...kinds.map((same): Notice => {
      const results = new Set(same.map(({ run }) => run)).size;
      return {
        ...{ kind: "notice", tone: "warn", title: same[0].code, shown: same.length > 2 ? 1 : 2 },
        note: same.length > 1 ? `${figure(same.length)} times, in ${counted(results, "result")}` : undefined,
        lines: capped(
          same.map((each) => lineOf(each.run, each.case ? `${each.case}: ${each.message}` : each.message)),
          MOST_WARNINGS_OF_A_KIND,
        ),
      };
    }),
  ];
  return {
    id: "warnings",
    title: "Warnings",
    groups: [{ blocks: blocks.filter(({ lines }) => lines.length > 0) }],
  };
}

function capped(lines: string[], most: number): string[] {
  const rest = lines.length - most;
  return rest > 1 ? [...lines.slice(0, most), `and ${figure(rest)} more, which the CSV report lists`] : lines;
}
