// The Files section: a row for every result, and the environment of each result that is drawn in full.
import type { Environment } from "@llmkit/results";
import { formatCount, formatTime, formatValue, joinPresent, numberCell } from "../format.js";
import { unique } from "../lists.js";
import type { Cell, Table } from "../outline-types.js";
import type { DetailedRun, RunSummary } from "../run-types.js";
import { gpusText } from "../setup.js";

const MAX_UNFOLDED_RUNS = 20;

/** `runs` are oldest first, and the table has the newest first. */
export function runTable(runs: readonly RunSummary[]): Table {
  return {
    kind: "table",
    title: formatCount(runs.length, "result"),
    sources: unique(runs.flatMap(({ sources }) => sources)),
    isFolded: runs.length > MAX_UNFOLDED_RUNS,
    columns: ["File", "Tool", "Started (UTC)", "Source", "Status", "Cases", "Warnings", "Machine"],
    isStacked: true,
    rows: runs
      .toReversed()
      .map((run) => [
        run.label,
        run.tool,
        formatTime(run.startedMs),
        run.sources.join(", "),
        runStatusCell(run),
        numberCell(run.compared?.cases ?? run.cases.length),
        numberCell(run.warnings.length),
        machineText(run.environment),
      ]),
  };
}

export function environmentTable({ label, sources, runId, environment }: DetailedRun): Table {
  return {
    kind: "table",
    title: `Environment of ${label}`,
    sources,
    isFolded: true,
    columns: ["Key", "Value"],
    isStacked: true,
    rows: Object.entries({ runId, ...environment }).map(([key, value]) => [key, formatValue(key, value)]),
  };
}

function runStatusCell({ status, verdict, card, problems }: RunSummary): Cell {
  const hasOwnAnswer = status === "bad-verdict" || status === "undecided";
  const answer = verdict?.replace("-", " ") ?? (hasOwnAnswer && card.title);
  const problemCount = problems.length > 0 && formatCount(problems.length, "problem");
  return {
    text: joinPresent([answer, problemCount], ", ") || "complete",
    tone: status === "fine" ? undefined : card.tone,
  };
}

function machineText({ cpu, gpus = [] }: Environment): string {
  return joinPresent([cpu, gpusText(gpus)], ", ");
}
