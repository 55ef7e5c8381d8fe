// Sorts a serving benchmark's runs into cases. Runs with the same params, settings and deployment are the repeats of
// one case. Some files do not record their lengths as params, so there the runs' token counts must agree as well.
import { groupBy } from "@llmkit/core";
import type { ImportedRun } from "../types.js";

// Two seeds of one dataset differ by less than this factor in their mean lengths, unless the runs are short.
const MAX_LENGTH_RATIO = 1.1;
// One run may count a start token that the other does not, which is a large share of a very short prompt.
const MAX_EXTRA_TOKENS = 2;

/** Each list holds the repeats of one case. */
export function groupRepeats(runs: readonly ImportedRun[]): ImportedRun[][] {
  const groups = groupBy(runs, ({ params, settings, deployment }) => [params, settings, deployment]);
  return groups.flatMap((group) => (paramsFixLengths(group[0]) ? [group] : splitByLengths(group)));
}

function paramsFixLengths({ params }: ImportedRun): boolean {
  return (
    params.dataset === "sharegpt" ||
    params.randomInputLen !== undefined ||
    params.gspQuestionLen !== undefined
  );
}

function splitByLengths(runs: readonly ImportedRun[]): ImportedRun[][] {
  const groups: ImportedRun[][] = [];
  for (const run of runs) {
    const group = groups.find(([first]) => haveSameLengths(first, run));
    if (group) group.push(run);
    else groups.push([run]);
  }
  return groups.length === 1 ? groups : groups.map(withLengthsInName);
}

function withLengthsInName(runs: readonly ImportedRun[]): ImportedRun[] {
  const { input, output } = meanLengthsOf(runs[0]);
  const lengths = `input=${formatLength(input)} output=${formatLength(output)}`;
  return runs.map((run) => ({ ...run, name: `${lengths} ${run.name}` }));
}

function formatLength(tokens: number | undefined): string {
  const rounded = Math.round(tokens ?? 0);
  return rounded > 0 ? String(rounded) : "?";
}

function meanLengthsOf({ values }: ImportedRun): { input?: number; output?: number } {
  const perRequest = (total: number | undefined): number | undefined =>
    total !== undefined && values.completed ? total / values.completed : undefined;
  return {
    input: perRequest(values.input_tokens ?? values.planned_input_tokens),
    output: perRequest(values.output_tokens),
  };
}

function haveSameLengths(first: ImportedRun, second: ImportedRun): boolean {
  const a = meanLengthsOf(first);
  const b = meanLengthsOf(second);
  return !areFarApart(a.input, b.input) && !areFarApart(a.output, b.output);
}

/** A length that a run does not tell agrees with any other. */
function areFarApart(a: number | undefined, b: number | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  const shorter = Math.min(a, b);
  const longer = Math.max(a, b);
  return longer > shorter * MAX_LENGTH_RATIO && longer > shorter + MAX_EXTRA_TOKENS;
}
