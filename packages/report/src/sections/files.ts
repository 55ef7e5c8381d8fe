import type { Cell, Table } from "../model.js";
import type { FullRun, Run } from "../runs.js";
import { counted, numberCell, timeText, valueText } from "../words.js";

export function runTable(runs: readonly Run[]): Table {
  return {
    kind: "table",
    title: counted(runs.length, "result"),
    sources: [...new Set(runs.flatMap(({ sources }) => sources))],
    folded: runs.length > 20,
    columns: ["File", "Tool", "Started (UTC)", "Source", "Status", "Cases", "Warnings", "Machine"],
    rows: runs.toReversed().map((run) => {
      const { cpu, gpus = [] } = run.environment;
      const names = [...new Set(gpus.map(({ name }) => name))];
      return [
        ...[run.label, run.tool, timeText(run.startedMs), run.sources.join(", "), statusOf(run)],
        ...[run.compared?.cases ?? run.cases.length, run.warnings.length].map((count) => numberCell(count)),
        [cpu, ...names.map((name) => `${gpus.filter((gpu) => gpu.name === name).length} x ${name}`)]
          .filter(Boolean)
          .join(", "),
      ];
    }),
  };
}

function statusOf(run: Run): Cell {
  const hasOwnAnswer = run.standing === "bad-verdict" || run.standing === "open";
  const parts = [
    run.verdict?.replace("-", " ") ?? (hasOwnAnswer && run.card.title),
    run.problems.length > 0 && counted(run.problems.length, "problem"),
  ];
  return {
    text: parts.filter(Boolean).join(", ") || "complete",
    tone: run.standing === "fine" ? undefined : run.card.tone,
  };
}

export function environmentTable({ label, sources, runId, environment }: FullRun): Table {
  return {
    ...{ kind: "table", title: `Environment of ${label}`, sources, folded: true, columns: ["Key", "Value"] },
    rows: Object.entries({ runId, ...environment }).map(([key, value]) => [key, valueText(key, value)]),
  };
}
