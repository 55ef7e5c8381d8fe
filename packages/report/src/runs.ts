import type { Case, ResultDocument, Warning } from "@llmkit/results";
import { canonical, groupBy } from "@llmkit/system";
import { greatest, least } from "d3-array";
import { flawOf, leadMetrics, type Named, sourcesOf } from "./cases.js";
import { problemsOf } from "./problems.js";
import { extrasOf } from "./tools/extras.js";

/** A result, or the reason why a file could not be read. The label is usually the file's name. */
export type ReportInput = { label: string; document: ResultDocument } | { label: string; unreadable: string };

/** What is kept of every result. */
export interface Run
  extends Pick<ResultDocument, "tool" | "runId" | "rank" | "worldSize" | "environment" | "importedFrom"> {
  label: string;
  startedMs: number;
  sources: string[];
  cases: CaseDigest[];
  problems: string[];
  warnings: Warning[];
  verdict?: string;
  comparedCases?: number;
  /** One rank of several, so its figures cover only a part of the run. */
  isPart: boolean;
}

export interface CaseDigest extends Pick<Case, "name" | "source"> {
  /** The same for one workload in any run. */
  identity: string;
  flaw?: string;
  lead: Named[];
}

export interface FullRun extends Run {
  document: ResultDocument;
}

export interface Runs {
  /** Oldest first. */
  all: Run[];
  /** Those to draw in full, in the order given. */
  full: FullRun[];
  unreadable: { label: string; unreadable: string }[];
}

export async function collectRuns(inputs: AsyncIterable<ReportInput>, detail: number): Promise<Runs> {
  const runs: Runs = { all: [], full: [], unreadable: [] };
  for await (const input of inputs) {
    if (!("document" in input)) {
      runs.unreadable.push(input);
      continue;
    }
    const run = digest(input.label, input.document);
    runs.all.push(run);
    runs.full.push({ ...run, document: input.document });
    if (runs.all.length > detail) runs.full = thinned(runs.full, detail);
  }
  runs.all.sort((a, b) => a.startedMs - b.startedMs);
  return runs;
}

function digest(label: string, document: ResultDocument): Run {
  const { tool, runId, rank, worldSize, environment, importedFrom, cases, warnings, comparison } = document;
  const { capture, tuning, merge } = extrasOf(document);
  const sources = [
    ...sourcesOf(cases),
    ...(comparison?.cases ?? []).flatMap(({ sources }) => [sources.base, sources.new]),
    ...(tuning?.trials ?? []).map(({ simulated }) => (simulated ? "simulated" : "measured")),
    ...(capture?.now ? [capture.now.source] : []),
  ];
  return {
    ...{ label, tool, runId, rank, worldSize, environment, importedFrom, warnings },
    startedMs: Date.parse(document.startedAt),
    sources: [...new Set(sources)],
    comparedCases: comparison?.cases.length,
    cases: cases.map((each) => ({
      ...{ name: each.name, source: each.source, flaw: flawOf(each), lead: leadMetrics(each) },
      identity: canonical([tool, importedFrom, merge?.worldSize, each.source, each.params]),
    })),
    problems: problemsOf(document),
    verdict: comparison?.verdict ?? capture?.verdict,
    isPart: worldSize > 1,
  };
}

/** The newest run of each workload. If those are too many, the commonest tool loses its oldest. */
function thinned(runs: FullRun[], detail: number): FullRun[] {
  const workloadOf = ({ tool, cases, isPart, document: { comparison } }: FullRun): string =>
    [
      tool,
      isPart,
      ...cases.map(({ identity }) => identity),
      ...(comparison?.cases ?? []).map(({ name }) => name),
    ].join();
  const started = ({ startedMs }: Run): number => startedMs;
  // Of two that started together, the later one given counts as the newer.
  const kept = new Set(groupBy(runs, workloadOf).map((same) => greatest(same.reverse(), started) as FullRun));
  if (kept.size > detail) {
    const byTool = groupBy(kept, ({ tool }) => tool);
    const most = Math.max(...byTool.map(({ length }) => length));
    kept.delete(least(byTool.filter(({ length }) => length === most).flat(), started) as FullRun);
  }
  return runs.filter((run) => kept.has(run));
}
