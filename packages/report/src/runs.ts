// Reads the results one at a time, and keeps of each only what the whole report needs.

import { canonical, groupBy } from "@llmkit/core";
import type { Case, ResultDocument, Warning } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { cardOf, headlineOf } from "./cards/card.js";
import { flawOf, sourcesOf } from "./cases.js";
import { type History, historiesOf } from "./history/histories.js";
import type { Answer, Headline } from "./model.js";
import { problemsOf } from "./problems.js";
import { Selection } from "./selection.js";
import { machineSetup, type Setup, setupOf } from "./setup.js";

/** A result, or the reason why a file could not be read. The label is usually the file's name. */
export type ReportInput = { label: string; document: ResultDocument } | { label: string; unreadable: string };

/**
 * - `bad-verdict`: its own answer is bad, as with a regression, drift or a broken installation.
 * - `failed`: it has failures or is incomplete.
 * - `open`: it gave no answer, as with a comparison that cannot tell or a check that was skipped.
 */
export type Standing = "bad-verdict" | "failed" | "open" | "fine";

/** What is kept of every result. */
export interface Run
  extends Pick<ResultDocument, "tool" | "runId" | "rank" | "worldSize" | "startedAt" | "environment"> {
  label: string;
  startedMs: number;
  sources: string[];
  machine: Setup;
  cases: CaseDigest[];
  card: Answer;
  standing: Standing;
  problems: string[];
  warnings: Warning[];
  verdict?: string;
  /** For a comparison: how many cases it matched, and the runs on its two sides. */
  compared?: { cases: number; runIds: string[] };
  /** One rank of several, so its figures cover only a part of the run. */
  isPart: boolean;
}

export interface CaseDigest {
  /** Without its histograms, series and tables, which are most of a result's size. */
  case: Case;
  /** The same for one workload in any run. */
  identity: string;
  setup: Setup;
  flaw?: string;
}

export interface FullRun extends Run {
  document: ResultDocument;
}

export interface Runs {
  /** Oldest first. */
  all: Run[];
  /** Those to draw in full, in the order given. */
  full: FullRun[];
  /** The histories of each workload. */
  histories: History[][];
  unreadable: { label: string; unreadable: string }[];
}

export async function collectRuns(inputs: AsyncIterable<ReportInput>, detail: number): Promise<Runs> {
  const all: Run[] = [];
  const unreadable: Runs["unreadable"] = [];
  const selection = new Selection(detail);
  for await (const input of inputs) {
    if (!("document" in input)) {
      unreadable.push(input);
      continue;
    }
    const run = digest(input.label, input.document);
    all.push(run);
    selection.add({ ...run, document: input.document });
  }
  all.sort((a, b) => a.startedMs - b.startedMs);
  const histories = historiesOf(all);
  return { all, full: selection.finish(histories.flat()), histories, unreadable };
}

export function digest(label: string, document: ResultDocument): Run {
  const { tool, runId, rank, worldSize, environment, cases, warnings, comparison } = document;
  const { capture, tuning } = readExtras(document);
  const sources = [
    ...new Set([
      ...sourcesOf(cases),
      ...(comparison?.cases ?? []).flatMap(({ sources }) => [sources.base, sources.new]),
      ...(tuning?.trials ?? []).map(({ simulated }) => (simulated ? "simulated" : "measured")),
      ...(capture?.now ? [capture.now.source] : []),
    ]),
  ];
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
    startedAt: document.startedAt,
    startedMs: Date.parse(document.startedAt),
    sources,
    machine,
    cases: caseDigests(document, machine),
    card: cardOf(document, { label, headline, problems, sources }),
    standing: standingOf(headline, problems),
    problems,
    warnings,
    verdict: comparison?.verdict ?? capture?.verdict,
    compared: comparison && {
      cases: comparison.cases.length,
      runIds: [...comparison.base.runIds, ...comparison.new.runIds],
    },
    isPart: worldSize > 1,
  };
}

function standingOf({ tone }: Headline, problems: string[]): Standing {
  if (tone === "bad") return "bad-verdict";
  if (problems.length > 0) return "failed";
  return tone === "warn" ? "open" : "fine";
}

function caseDigests(document: ResultDocument, machine: Setup): CaseDigest[] {
  const { tool, importedFrom, cases } = document;
  const ranks = readExtras(document).merge?.worldSize;
  const workloadOf = ({ source, params }: Case): string =>
    canonical([tool, importedFrom, ranks, source, params]);
  return groupBy(cases, workloadOf).flatMap((same) =>
    same.map((each) => ({
      case: slimmed(each),
      // A result that has one workload twice, as on two servers, tells the two apart by name.
      identity: workloadOf(each) + (same.length > 1 ? each.name : ""),
      setup: setupOf(each, machine),
      flaw: flawOf(each),
    })),
  );
}

function slimmed({ tables: _, repeats, ...rest }: Case): Case {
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
