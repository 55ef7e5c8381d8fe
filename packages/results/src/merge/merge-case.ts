// Merges the ranks' parts of one case. Each repeat is merged by itself, and the merged repeats are then combined just
// as those of one process are.
import { sum } from "@llmkit/core";
import { buildCase } from "../build-case.js";
import type { Case, FailureGroup, MetricDefinition, SlowRank, Warning } from "../document.js";
import { concerningCase } from "../warnings.js";
import { caseWarnings, timingWarnings } from "./case-warnings.js";
import { mergeRepeat } from "./merge-repeat.js";
import { groupsBySize } from "./messages.js";
import { findSlowRanks } from "./slow-ranks.js";
import { mergeTables } from "./tables.js";
import type { GatheredCase, RankCase } from "./types.js";

const MAX_MESSAGES_PER_CAUSE = 5;

export interface MergedCase {
  case: Case;
  warnings: Warning[];
  slowRanks: SlowRank[];
}

/** `givenRanks` are the ranks whose documents were given, and `tolerance` says when a rank is slow. */
export function mergeCase(
  gathered: GatheredCase,
  givenRanks: readonly number[],
  tolerance: number,
): MergedCase {
  const parts = gathered.parts.toSorted((a, b) => a.rank.rank - b.rank.rank);
  const [first] = parts;
  const definitions = metricDefinitionsOf(parts);
  const measurements = gathered.histograms.map((histograms, index) => {
    const repeats = parts.flatMap((part) => part.repeats[index] ?? []);
    return mergeRepeat(repeats, histograms, definitions, first.rank.worldSize);
  });
  const built = buildCase({
    name: first.name,
    // Figures that are partly simulated are not measured.
    source: parts.some(({ source }) => source === "simulated") ? "simulated" : first.source,
    params: first.params,
    settings: mergeSettings(parts),
    metrics: definitions,
    measurements,
  });

  const slowRanks = findSlowRanks(parts, tolerance);
  const failures = mergeFailures(parts);
  const { tables, droppedTables } = mergeTables(parts, slowRanks);
  const merged = built.case;
  merged.complete &&= parts.every((part) => part.complete);
  if (failures.length > 0) merged.failures = failures;
  merged.tables = tables;

  const warnings = [
    ...caseWarnings({ merged, parts, definitions, givenRanks, slowRanks, droppedTables }),
    ...timingWarnings(parts, measurements),
  ];
  return { case: merged, warnings: [...concerningCase(merged.name, warnings), ...built.warnings], slowRanks };
}

/** Each metric's definition, from the first rank that has the metric. */
function metricDefinitionsOf(parts: readonly RankCase[]): Record<string, MetricDefinition> {
  const definitions: Record<string, MetricDefinition> = {};
  for (const { metrics } of parts) {
    for (const name of Object.keys(metrics)) {
      if (Object.hasOwn(definitions, name)) continue;
      const { value: _value, runs: _runs, runRepeats: _runRepeats, ...definition } = metrics[name];
      definitions[name] = definition;
    }
  }
  return definitions;
}

/** Where the ranks differ in a setting, the merged setting lists their values, the most common first. */
function mergeSettings(parts: readonly RankCase[]): Case["settings"] {
  const merged: Case["settings"] = {};
  for (const key of new Set(parts.flatMap(({ settings }) => Object.keys(settings)))) {
    const everyValue = parts.map(({ settings }) => settings[key] ?? null);
    const distinct = groupsBySize(everyValue, (value) => value).map(([value]) => value);
    merged[key] = distinct.length === 1 ? distinct[0] : distinct;
  }
  return merged;
}

/** One entry for each kind of failure, the most frequent first. */
function mergeFailures(parts: readonly RankCase[]): FailureGroup[] {
  const everyFailure = parts.flatMap(({ failures = [] }) => failures);
  // A tool may describe a failure by more than its cause, so every other field is part of its kind.
  const kinds = groupsBySize(everyFailure, ({ count: _count, messages: _messages, ...kind }) => kind);
  const merged = kinds.map((group) => ({
    ...group[0],
    count: sum(group.map(({ count }) => count)),
    messages: [...new Set(group.flatMap(({ messages }) => messages))].slice(0, MAX_MESSAGES_PER_CAUSE),
  }));
  return merged.sort((a, b) => b.count - a.count);
}
