// The card that gives one result's answer. Every other summary of a result takes its tone from here.
import type { ResultDocument } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { flawOf } from "../cases.js";
import type { Answer, Headline } from "../model.js";
import { counted, figure, listed } from "../words.js";
import { casesHeadline } from "./cases.js";
import { comparisonHeadline } from "./comparison.js";
import { runningLimitNote, toolHeadline } from "./tools.js";

export function headlineOf(document: ResultDocument): Headline {
  if (document.comparison) return comparisonHeadline(document.comparison, document);
  const headline = toolHeadline(document) ?? casesHeadline(document.cases);
  const notes = [
    headline.note,
    runningLimitNote(document),
    document.error && `The run stopped: ${document.error.message}`,
  ];
  return { ...headline, note: notes.filter(Boolean).join(" ") || undefined };
}

export function cardOf(
  document: ResultDocument,
  {
    label,
    headline,
    problems,
    sources,
  }: { label: string; headline: Headline; problems: string[]; sources: string[] },
): Answer {
  const { tool, importedFrom } = document;
  const { merge } = readExtras(document);
  const origin = [
    tool,
    importedFrom && `from ${importedFrom}`,
    merge && `${figure(merge.worldSize)} ranks`,
    label,
  ];
  return {
    kind: "answer",
    origin: origin.filter(Boolean).join(" · "),
    sources,
    ...headline,
    tone: problems.length > 0 ? "bad" : (headline.tone ?? "plain"),
    flags: [
      ...faultsOf(document, problems).map((text) => ({ text, tone: "bad" as const })),
      ...doubtsOf(document).map((text) => ({ text, tone: "warn" as const })),
    ],
  };
}

function faultsOf(document: ResultDocument, problems: string[]): string[] {
  const { error, cases } = document;
  const missingRanks = readExtras(document).merge?.missingRanks ?? [];
  const flaws = cases.flatMap((each) => flawOf(each) ?? []);
  const faults: string[] = [];
  if (error) faults.push(`stopped: ${error.code}`);
  if (missingRanks.length > 0) faults.push(`${counted(missingRanks.length, "rank")} missing`);
  if (flaws.length > 0)
    faults.push(
      cases.length === 1 ? flaws[0] : `${flaws.length} of ${cases.length} cases failed or incomplete`,
    );
  if (faults.length === 0 && problems.length > 0) faults.push(counted(problems.length, "problem"));
  return faults;
}

function doubtsOf(document: ResultDocument): string[] {
  const { rank, worldSize, warnings } = document;
  const slowRanks = readExtras(document).merge?.slowRanks ?? [];
  const slow = [...new Set(slowRanks.map(({ rank, host }) => `rank ${rank} on ${host}`))];
  return [
    ...(worldSize > 1 ? [`only rank ${rank} of ${worldSize}`] : []),
    ...(slow.length > 0 ? [`slow: ${listed(slow, 3)}`] : []),
    ...new Set(warnings.map(({ code }) => code)),
  ];
}
