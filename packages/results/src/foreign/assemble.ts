import { groupBy, sum } from "@llmkit/system";
import { buildCase } from "../build-case.js";
import { type Case, RESULT_FORMAT, type ResultDocument, type Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import type { Imported, Importer, Run } from "./run.js";

const MESSAGES_KEPT = 3;
const MESSAGE_LENGTH = 400;

/** `undated` stands in where the file gives no time. */
export function assemble(
  importer: Importer,
  imported: Imported,
  runId: string,
  undated: Date,
): ResultDocument {
  const warnings = warningsFrom(imported.warnings);
  const cases = groupBy(imported.cases, ([{ name }]) => name).flatMap((namesakes) => {
    const labels = labelsOf(namesakes.map(([first]) => first));
    return namesakes.map((runs, at) => {
      const built = caseOf(importer, runs, labels[at], undated);
      warnings.push(...warningsOf(runs, built.name));
      return built;
    });
  });
  const [startedAt] = cases.flatMap(({ repeats }) => repeats.map((repeat) => repeat.startedAt)).sort();
  const document: ResultDocument = {
    format: RESULT_FORMAT,
    tool: importer.tool,
    importedFrom: importer.program,
    runId,
    rank: 0,
    worldSize: 1,
    startedAt,
    environment: imported.environment,
    cases,
    warnings,
  };
  // The round trip drops what the file did not tell.
  return JSON.parse(JSON.stringify(document));
}

/** What sets each of several cases of one name apart. */
function labelsOf(runs: readonly Run[]): Record<string, unknown>[] {
  const facts = runs.map(({ params, settings, server }) => ({ ...params, ...settings, ...server }));
  const differing = [...new Set(facts.flatMap(Object.keys))].filter(
    (key) => groupBy(facts, (each) => each[key] ?? null).length > 1,
  );
  return facts.map((each) => Object.fromEntries(differing.map((key) => [key, each[key]])));
}

function caseOf({ metrics }: Importer, runs: Run[], label: Record<string, unknown>, undated: Date): Case {
  const [{ name, source, params, settings, server = {} }] = runs;
  const told = Object.entries(label).filter(([, value]) => value !== undefined && value !== null);
  const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  const { case: built } = buildCase({
    name: [name, ...told.map(([key, value]) => `${key}=${shown(value)}`)].join(" "),
    source,
    params,
    settings: { ...settings, ...Object.fromEntries(told.filter(([key]) => key in server)) },
    metrics,
    measurements: runs.map((run) => ({ ...run, startedAt: run.startedAt ?? undated })),
  });
  // As in llmkit's own results, a case that only failed has no speed to speak of.
  if (built.metrics.completed?.value === 0) {
    for (const [key, { better }] of Object.entries(built.metrics))
      if (better === "higher") delete built.metrics[key];
  }
  const failures = groupBy(
    runs.flatMap((run) => run.failures).filter(({ count }) => count > 0),
    ({ cause }) => cause,
  ).map((group) => ({
    cause: group[0].cause,
    count: Math.round(sum(group.map(({ count }) => count))),
    messages: [...new Set(group.flatMap(({ messages }) => messages))]
      .slice(0, MESSAGES_KEPT)
      .map((message) => message.slice(0, MESSAGE_LENGTH)),
  }));
  return failures.length > 0 ? { ...built, failures } : built;
}

/** Each code once. */
function warningsOf(runs: readonly Run[], name: string): Warning[] {
  const all = runs.flatMap(({ warnings }) => warningsFrom(warnings));
  return groupBy(all, ({ code }) => code).map(([first]) => ({ ...first, case: name }));
}
