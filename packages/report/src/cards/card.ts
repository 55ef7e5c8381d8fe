// Makes the card that gives one result's answer. Every other summary of a result takes its tone from the card.
import type { ResultDocument } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { lineAnchor, type NoticeKey } from "../anchors.js";
import { flawOf } from "../cases.js";
import { formatCount, formatFigure, formatList, joinPresent } from "../format.js";
import { unique } from "../lists.js";
import type { Card, CardFlag, Headline, Tone } from "../outline-types.js";
import { casesHeadline } from "./cases.js";
import { comparisonHeadline } from "./comparison.js";
import { runningLimitNote, toolHeadline } from "./tools.js";

const MAX_NAMED_SLOW_RANKS = 3;

export interface CardContent {
  label: string;
  headline: Headline;
  problems: string[];
  sources: string[];
}

export function headlineOf(document: ResultDocument): Headline {
  if (document.comparison) return comparisonHeadline(document.comparison, document);
  const headline = toolHeadline(document) ?? casesHeadline(document);
  const notes = [
    headline.note,
    runningLimitNote(document),
    document.error && `The run stopped: ${document.error.message}`,
  ];
  return { ...headline, note: joinPresent(notes, " ") || undefined };
}

export function cardOf(document: ResultDocument, { label, headline, problems, sources }: CardContent): Card {
  const { tool, importedFrom } = document;
  const { merge } = readExtras(document);
  const origin = [
    tool,
    importedFrom && `from ${importedFrom}`,
    merge && `${formatFigure(merge.worldSize)} ranks`,
    label,
  ];
  const flagOf = (text: string, tone: Tone, notice: NoticeKey | undefined): CardFlag => ({
    text,
    tone,
    anchor: notice && lineAnchor({ label, runId: document.runId }, notice),
  });
  const failureNotice = problems.length > 0 ? "failures" : undefined;
  return {
    kind: "card",
    origin: joinPresent(origin, " · "),
    sources,
    ...headline,
    tone: problems.length > 0 ? "bad" : (headline.tone ?? "plain"),
    flags: [
      ...redFlags(document, problems).map((text) => flagOf(text, "bad", failureNotice)),
      ...amberFlags(document).map(({ text, notice }) => flagOf(text, "warn", notice)),
    ],
  };
}

function redFlags(document: ResultDocument, problems: string[]): string[] {
  const { error, cases } = document;
  const missingRanks = readExtras(document).merge?.missingRanks ?? [];
  const flaws = cases.flatMap((each) => flawOf(each) ?? []);
  const flags: string[] = [];
  if (error) flags.push(`stopped: ${error.code}`);
  if (missingRanks.length > 0) flags.push(`${formatCount(missingRanks.length, "rank")} missing`);
  if (flaws.length > 0) {
    flags.push(
      cases.length === 1 ? flaws[0] : `${flaws.length} of ${cases.length} cases failed or incomplete`,
    );
  }
  if (flags.length === 0 && problems.length > 0) flags.push(formatCount(problems.length, "problem"));
  return flags;
}

/** Each comes with the notice that explains it, if there is one. */
function amberFlags(document: ResultDocument): { text: string; notice?: NoticeKey }[] {
  const { rank, worldSize, warnings } = document;
  const slowRanks = readExtras(document).merge?.slowRanks ?? [];
  const slowNames = unique(slowRanks.map((slow) => `rank ${slow.rank} on ${slow.host}`));
  const codes = unique(warnings.map(({ code }) => code));
  const flags: { text: string; notice?: NoticeKey }[] = [];
  if (worldSize > 1) flags.push({ text: `only rank ${rank} of ${worldSize}`, notice: "unmerged" });
  if (slowNames.length > 0) {
    flags.push({
      text: `slow: ${formatList(slowNames, MAX_NAMED_SLOW_RANKS)}`,
      notice: codes.includes("slow-rank") ? "code:slow-rank" : undefined,
    });
  }
  for (const code of codes) flags.push({ text: code, notice: `code:${code}` });
  return flags;
}
