import { maxOf, minOf } from "@llmkit/core";
import { buildCase } from "../build-case.js";
import type { Case, MetricDefinition, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import type { GatheredCase, RankCase } from "./gather.js";
import { type MergedRepeat, mergeRepeat } from "./merge-repeat.js";
import { describeUnlike, largestFirst, nameRanks, nameWithHosts, someOf } from "./names.js";
import { findSlowRanks, type SlowRank, slowdownOf } from "./slow-ranks.js";

// Below this share of the run, the time when all ranks ran may not be typical of it.
const LEAST_OVERLAP = 0.5;
// Clocks may be off by this share of that time before the rates are in doubt.
const MOST_CLOCK_ERROR = 0.05;
const MESSAGES_KEPT = 5;
const MOST_ROWS = 10_000;
// These follow a rank's own host, and are no sign that it was set up differently.
const ownSettings = ["url", "server", "workers", "sizeBytes"];

export interface MergedCase {
  case: Case;
  warnings: Warning[];
  slowRanks: SlowRank[];
}

/** `present` are the ranks whose documents were given. */
export function mergeCase(
  { parts, histograms }: GatheredCase,
  present: number[],
  tolerance: number,
): MergedCase {
  parts.sort((a, b) => a.rank.rank - b.rank.rank);
  const [{ name, source, params, rank }] = parts;
  const metrics = definitionsIn(parts);
  const measurements = histograms.map((sums, at) =>
    mergeRepeat(
      parts.flatMap(({ repeats }) => repeats[at] ?? []),
      sums,
      metrics,
      rank.worldSize,
    ),
  );
  const sources = new Set(parts.map((part) => part.source));
  const built = buildCase({
    ...{ name, params, metrics, measurements, settings: mergeSettings(parts) },
    // Figures that are partly simulated are not measured.
    source: sources.has("simulated") ? "simulated" : source,
  });
  const slowRanks = findSlowRanks(parts, tolerance);
  const failures = mergeFailures(parts);
  const { tables, dropped } = mergeTables(parts, slowRanks);
  const complete = built.case.complete && parts.every((part) => part.complete);

  const here = new Set(parts.map((part) => part.rank.rank));
  const absent = present.filter((number) => !here.has(number));
  const leftOut = Object.entries(metrics)
    .filter(([key, { overRanks }]) => overRanks !== "none" && !built.case.metrics[key])
    .map(([key]) => key);
  const unlike = Object.keys(built.case.settings)
    .filter((key) => !ownSettings.includes(key))
    .flatMap((key) => describeUnlike(key, parts, (part) => [part.rank, part.settings[key]]) ?? []);
  const warnings = warningsFrom({
    "slow-rank": slowRanks.length > 0 && someOf(slowRanks.map(describeSlow), "; "),
    "partial-case": absent.length > 0 && `${nameRanks(absent)} did not measure it`,
    "not-merged":
      leftOut.length > 0 && `left out, since the ranks' results do not decide them: ${leftOut.join(", ")}`,
    "table-too-long": dropped.length > 0 && `only the ranks' own files have the table ${dropped.join(", ")}`,
    "ranks-unlike": unlike.length > 0 && unlike.join("; "),
  });
  warnings.push(...warningsFrom(timingDoubts(parts, measurements), "inconclusive"));
  return {
    case: { ...built.case, complete, ...(failures.length > 0 && { failures }), tables },
    warnings: [...warnings.map((warning) => ({ ...warning, case: name })), ...built.warnings],
    slowRanks,
  };
}

function definitionsIn(parts: readonly RankCase[]): Record<string, MetricDefinition> {
  const definitions: Record<string, MetricDefinition> = {};
  for (const { metrics } of parts) {
    for (const key of Object.keys(metrics).filter((name) => !Object.hasOwn(definitions, name))) {
      const { value: _value, runs: _runs, runRepeats: _repeats, ...definition } = metrics[key];
      definitions[key] = definition;
    }
  }
  return definitions;
}

/** Where ranks differ, a setting lists their values, the commonest first. */
function mergeSettings(parts: readonly RankCase[]): Case["settings"] {
  const keys = new Set(parts.flatMap(({ settings }) => Object.keys(settings)));
  return Object.fromEntries(
    [...keys].map((key) => {
      const values = largestFirst(parts, ({ settings }) => settings[key]).map(
        ([{ settings }]) => settings[key] ?? null,
      );
      return [key, values.length === 1 ? values[0] : values];
    }),
  );
}

function mergeFailures(parts: readonly RankCase[]): NonNullable<Case["failures"]> {
  const all = parts.flatMap(({ failures = [] }) => failures);
  return largestFirst(all, ({ count: _count, messages: _messages, ...kind }) => kind)
    .map((group) => ({
      ...group[0],
      count: group.reduce((total, { count }) => total + count, 0),
      messages: [...new Set(group.flatMap(({ messages }) => messages))].slice(0, MESSAGES_KEPT),
    }))
    .sort((a, b) => b.count - a.count);
}

/** A row for each rank, and the ranks' own tables one after another. */
function mergeTables(
  parts: readonly RankCase[],
  slowRanks: readonly SlowRank[],
): { tables: Case["tables"]; dropped: string[] } {
  const slow = new Set(slowRanks.map(({ rank }) => rank));
  const ranks = parts.map(({ rank: { rank, host }, metrics }) => {
    const shown = Object.entries(metrics).filter(
      ([key, { primary, overRanks }]) => primary || overRanks === "none" || key === "completed",
    );
    return {
      rank,
      host,
      slow: slow.has(rank),
      ...Object.fromEntries(shown.map(([key, { value }]) => [key, value])),
    };
  });
  const [tables, dropped]: [NonNullable<Case["tables"]>, string[]] = [{ ranks }, []];
  for (const name of new Set(parts.flatMap((part) => Object.keys(part.tables ?? {})))) {
    const rowsOf = (part: RankCase) => part.tables?.[name] ?? [];
    if (parts.reduce((rows, part) => rows + rowsOf(part).length, 0) > MOST_ROWS) dropped.push(name);
    else
      tables[name] ??= parts.flatMap((part) => rowsOf(part).map((row) => ({ rank: part.rank.rank, ...row })));
  }
  return { tables, dropped };
}

function describeSlow(slow: SlowRank): string {
  const [value, typical] = [slow.value, slow.typical].map((figure) => Number(figure.toPrecision(4)));
  const how = `${slow.metric} is ${value} against ${typical}`;
  return `${nameWithHosts([slow])} is ${slowdownOf(slow).toFixed(2)} times as slow as the typical rank: ${how}`;
}

function timingDoubts(
  parts: readonly RankCase[],
  repeats: readonly MergedRepeat[],
): Record<string, string | false> {
  const windows = repeats.filter(({ complete }) => complete).flatMap((repeat) => repeat.windows);
  const share = minOf(windows.map(({ togetherS, wholeS }) => (wholeS > 0 ? togetherS / wholeS : 1)));
  const shortestMs = 1000 * minOf(windows.map(({ togetherS }) => togetherS || Infinity));
  // One host has one clock.
  const others = parts.filter(({ rank }) => rank.host !== parts[0].rank.host);
  const errorMs = maxOf(others.map(({ rank }) => rank.clockErrorMs));
  return {
    "short-overlap":
      share < LEAST_OVERLAP &&
      `all ranks ran together for only ${Math.floor(100 * share)}% of a repeat, and rates count that time alone`,
    "clock-uncertain":
      errorMs > MOST_CLOCK_ERROR * shortestMs &&
      `the clocks are known to ${errorMs} ms, and a rate rests on ${Math.round(shortestMs)} ms; measure for longer`,
  };
}
