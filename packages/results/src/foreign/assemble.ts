// Makes a result document of the runs that an importer read. Several cases may have the same name, as when one load
// was sent to two deployments. The facts that tell them apart are then added to their names.
import { groupBy, sum } from "@llmkit/core";
import { buildCase } from "../build-case.js";
import { type Case, type FailureGroup, RESULT_FORMAT, type ResultDocument } from "../document.js";
import { uniqueBy } from "../unique.js";
import { concerningCase } from "../warnings.js";
import { differingKeys, flatSettings, labelOf } from "./metadata.js";
import type { ImportedRun, ImportedRuns, Importer } from "./types.js";

const MAX_MESSAGES_PER_CAUSE = 3;
const MAX_MESSAGE_LENGTH = 400;

/** Params, settings and facts about the deployment, by name. `null` stands for one that a run lacks. */
type Facts = Record<string, unknown>;

/** `fallbackDate` stands in where the file gives no time. */
export function assemble(
  importer: Importer,
  imported: ImportedRuns,
  runId: string,
  fallbackDate: Date,
): ResultDocument {
  const cases: Case[] = [];
  const warnings = [...imported.warnings];
  for (const sameName of groupBy(imported.cases, ([{ name }]) => name)) {
    const firstRuns = sameName.map(([first]) => first);
    const labels = distinguishingFacts(firstRuns);
    const extraParams = extraParamsOf(firstRuns);
    for (const [index, runs] of sameName.entries()) {
      const built = caseOf(importer, runs, labels[index], fallbackDate);
      Object.assign(built.params, extraParams.get(runs[0]));
      cases.push(built);

      const everyWarning = runs.flatMap((run) => run.warnings);
      const distinctWarnings = uniqueBy(everyWarning, ({ code }) => code);
      warnings.push(...concerningCase(built.name, distinctWarnings));
    }
  }

  const starts = cases.flatMap(({ repeats }) => repeats.map((repeat) => repeat.startedAt));
  const document: ResultDocument = {
    format: RESULT_FORMAT,
    tool: importer.tool,
    importedFrom: importer.program,
    runId,
    rank: 0,
    worldSize: 1,
    startedAt: starts.sort()[0],
    environment: imported.environment,
    cases,
    warnings,
  };
  // The round trip through JSON drops the fields that the file did not tell.
  return JSON.parse(JSON.stringify(document));
}

/** For each run, the facts that set it apart from the others. */
function distinguishingFacts(runs: readonly ImportedRun[]): Facts[] {
  const factsByRun: Facts[] = runs.map(({ params, settings, deployment }) => ({
    ...params,
    ...flatSettings(settings),
    ...deployment,
  }));
  const pick = (facts: Facts, keys: readonly string[]): Facts =>
    Object.fromEntries(keys.map((key) => [key, facts[key] ?? null]));
  const countDistinctRuns = (keys: readonly string[]): number =>
    groupBy(factsByRun, (facts) => pick(facts, keys)).length;

  const deploymentKeys = new Set(runs.flatMap(({ deployment }) => Object.keys(deployment ?? {})));
  const differing = differingKeys(factsByRun);
  const keys = differing.filter((key) => !deploymentKeys.has(key));
  // Two releases of a server differ in dozens of flags, so a flag is added only if it tells more runs apart.
  for (const key of differing.filter((each) => deploymentKeys.has(each))) {
    if (countDistinctRuns([...keys, key]) > countDistinctRuns(keys)) keys.push(key);
  }
  return factsByRun.map((facts) => pick(facts, keys));
}

/**
 * For runs with equal params, the facts that set them apart. These become params too, because cases are matched by
 * their params. Two files' deployments would otherwise be paired by their order.
 */
function extraParamsOf(runs: readonly ImportedRun[]): Map<ImportedRun, Facts> {
  const extraParams = new Map<ImportedRun, Facts>();
  for (const sameParams of groupBy(runs, ({ params }) => params)) {
    for (const [index, facts] of distinguishingFacts(sameParams).entries()) {
      extraParams.set(sameParams[index], facts);
    }
  }
  return extraParams;
}

function caseOf({ metrics }: Importer, runs: ImportedRun[], label: Facts, fallbackDate: Date): Case {
  const { name, source, params, settings, deployment = {} } = runs[0];
  const knownFacts = Object.entries(label).filter(([, value]) => value !== null);
  const deploymentFacts = knownFacts.filter(([key]) => key in deployment);
  const { case: built } = buildCase({
    name: [name, ...knownFacts.map(([key, value]) => labelOf(key, value))].join(" "),
    source,
    params: { ...params },
    settings: { ...settings, ...Object.fromEntries(deploymentFacts) },
    metrics,
    measurements: runs.map((run) => ({ ...run, startedAt: run.startedAt ?? fallbackDate })),
  });

  // As in llmkit's own results, a case in which everything failed has no throughput.
  if (built.metrics.completed?.value === 0) {
    for (const [metricName, { better }] of Object.entries(built.metrics)) {
      if (better === "higher") delete built.metrics[metricName];
    }
  }
  const failures = failuresByCause(runs);
  if (failures.length > 0) built.failures = failures;
  return built;
}

function failuresByCause(runs: readonly ImportedRun[]): FailureGroup[] {
  const failures = runs.flatMap((run) => run.failures).filter(({ count }) => count > 0);
  return groupBy(failures, ({ cause }) => cause).map((group) => {
    const messages = [...new Set(group.flatMap((failure) => failure.messages))];
    return {
      cause: group[0].cause,
      count: Math.round(sum(group.map(({ count }) => count))),
      messages: messages
        .slice(0, MAX_MESSAGES_PER_CAUSE)
        .map((message) => message.slice(0, MAX_MESSAGE_LENGTH)),
    };
  });
}
