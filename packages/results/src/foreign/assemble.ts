import { groupBy, sum } from "@llmkit/core";
import { buildCase } from "../build-case.js";
import { type Case, RESULT_FORMAT, type ResultDocument, type Warning } from "../document.js";
import { differingKeys, flatSettings, labelOf } from "./metadata.js";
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
  const warnings = [...imported.warnings];
  const cases = groupBy(imported.cases, ([{ name }]) => name).flatMap((namesakes) => {
    const firsts = namesakes.map(([first]) => first);
    const labels = labelsOf(firsts);
    const setups = setupsOf(firsts);
    return namesakes.map((runs, at) => {
      const built = caseOf(importer, runs, labels[at], undated);
      Object.assign(built.params, setups.get(runs[0]));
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
  const facts = runs.map(({ params, settings, server }) => ({
    ...params,
    ...flatSettings(settings),
    ...server,
  }));
  const serverKeys = new Set(runs.flatMap(({ server }) => Object.keys(server ?? {})));
  const differing = differingKeys(facts);
  const shown = differing.filter((key) => !serverKeys.has(key));
  const countKinds = (keys: string[]): number =>
    groupBy(facts, (each) => keys.map((key) => each[key] ?? null)).length;
  // Two releases of a server differ in dozens of settings, so only those that tell more cases apart are shown.
  for (const key of differing.filter((each) => serverKeys.has(each))) {
    if (countKinds([...shown, key]) > countKinds(shown)) shown.push(key);
  }
  return facts.map((each) => Object.fromEntries(shown.map((key) => [key, each[key] ?? null])));
}

/**
 * What sets the cases of one workload apart. It joins their params, by which cases are matched,
 * or else two files' deployments would be paired by their order.
 */
function setupsOf(runs: readonly Run[]): Map<Run, Record<string, unknown>> {
  const setups = new Map<Run, Record<string, unknown>>();
  for (const alike of groupBy(runs, ({ params }) => params)) {
    for (const [at, label] of labelsOf(alike).entries()) setups.set(alike[at], label);
  }
  return setups;
}

function caseOf({ metrics }: Importer, runs: Run[], label: Record<string, unknown>, undated: Date): Case {
  const [{ name, source, params, settings, server = {} }] = runs;
  const told = Object.entries(label).filter(([, value]) => value !== undefined && value !== null);
  const { case: built } = buildCase({
    name: [name, ...told.map(([key, value]) => labelOf(key, value))].join(" "),
    source,
    params: { ...params },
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
  const all = runs.flatMap(({ warnings }) => warnings);
  return groupBy(all, ({ code }) => code).map(([first]) => ({ ...first, case: name }));
}
