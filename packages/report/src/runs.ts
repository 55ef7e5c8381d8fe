// Reads the results one at a time, and keeps of each only what the whole report needs.
import { canonical, groupBy } from "@llmkit/core";
import type { Case, ResultDocument } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { cardOf, headlineOf } from "./cards/card.js";
import { flawOf, sourcesOf } from "./cases.js";
import { historiesOf } from "./history/histories.js";
import type { Headline } from "./outline-types.js";
import { problemsOf } from "./problems.js";
import type {
  CaseSummary,
  ReportInput,
  ReportRuns,
  RunStatus,
  RunSummary,
  UnreadableInput,
} from "./run-types.js";
import { DetailSelection } from "./selection.js";
import { machineSetup, type Setup, setupOf } from "./setup.js";

export async function collectRuns(inputs: AsyncIterable<ReportInput>, detail: number): Promise<ReportRuns> {
  const all: RunSummary[] = [];
  const unreadable: UnreadableInput[] = [];
  const selection = new DetailSelection(detail);
  for await (const input of inputs) {
    if (!("document" in input)) {
      unreadable.push(input);
      continue;
    }
    const run = summarizeRun(input.label, input.document);
    all.push(run);
    selection.add({ ...run, document: input.document });
  }
  all.sort((a, b) => a.startedMs - b.startedMs);
  const histories = historiesOf(all);
  return { all, detailed: selection.finish(histories.flat()), histories, unreadable };
}

export function summarizeRun(label: string, document: ResultDocument): RunSummary {
  const { tool, runId, rank, worldSize, startedAt, environment, warnings, comparison } = document;
  const sources = sourcesOfRun(document);
  const machine = machineSetup(document);
  const headline = headlineOf(document);
  const problems = problemsOf(document);
  return {
    label,
    tool,
    runId,
    rank,
    worldSize,
    environment,
    startedAt,
    startedMs: Date.parse(startedAt),
    sources,
    machine,
    cases: summarizeCases(document, machine),
    card: cardOf(document, { label, headline, problems, sources }),
    status: statusOf(headline, problems),
    problems,
    warnings,
    verdict: comparison?.verdict ?? readExtras(document).capture?.verdict,
    compared: comparison && {
      cases: comparison.cases.length,
      runIds: [...comparison.base.runIds, ...comparison.new.runIds],
    },
    isUnmergedRank: worldSize > 1,
  };
}

/** A result can have figures outside its cases, and these have a source too. */
function sourcesOfRun(document: ResultDocument): string[] {
  const { capture, tuning, servingTuning } = readExtras(document);
  const sources = new Set(sourcesOf(document.cases));
  for (const compared of document.comparison?.cases ?? []) {
    sources.add(compared.sources.base);
    sources.add(compared.sources.new);
  }
  for (const trial of (tuning ?? servingTuning)?.trials ?? [])
    sources.add(trial.simulated ? "simulated" : "measured");
  if (capture?.now) sources.add(capture.now.source);
  return [...sources];
}

function statusOf({ tone }: Headline, problems: string[]): RunStatus {
  if (tone === "bad") return "bad-verdict";
  if (problems.length > 0) return "failed";
  return tone === "warn" ? "undecided" : "fine";
}

function summarizeCases(document: ResultDocument, machine: Setup): CaseSummary[] {
  const { tool, importedFrom, cases } = document;
  const ranks = readExtras(document).merge?.worldSize;
  const workloadOf = ({ source, params }: Case): string =>
    canonical([tool, importedFrom, ranks, source, params]);
  return groupBy(cases, workloadOf).flatMap((sameWorkload) =>
    sameWorkload.map((each) => ({
      case: withoutBulk(each),
      // A result that has one workload twice, as on two servers, tells the two apart by name.
      identity: workloadOf(each) + (sameWorkload.length > 1 ? each.name : ""),
      setup: setupOf(each, machine),
      flaw: flawOf(each),
    })),
  );
}

function withoutBulk({ tables: _, repeats, ...rest }: Case): Case {
  return {
    ...rest,
    repeats: repeats.map(({ startedAt, durationS, complete }) => ({
      startedAt,
      durationS,
      complete,
      perSecond: {},
      distributions: {},
    })),
  };
}
