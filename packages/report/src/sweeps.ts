// Finds the cases that differ in one numeric param, and so can be joined by a line.
//
// A run's cases are first grouped by kind, which is the names of their params and main metrics. In each group, every
// numeric param that varies is tried as the x axis, with a line for each combination of the other params. The param
// that needs the fewest lines is the swept one.
import { canonical, groupBy } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { least, sum } from "d3-array";
import { bestWithinLimits } from "./best-case.js";
import { mainMetrics, sourcesOf } from "./cases.js";
import { formatValue, inSentence, joinPresent } from "./format.js";
import { keyTitle } from "./key-titles.js";
import { COLOUR_COUNT } from "./legend.js";
import { getOwn } from "./lists.js";
import type { DetailedRun } from "./run-types.js";
import { CAPTION_FACTS, DEPLOYMENT_FACTS, SUBJECT_FACTS, setupLabels, setupOf } from "./setup.js";

export interface Sweep {
  /** The tool, and the files that the cases came from. */
  title: string;
  /** The param that varies along each line. */
  param: string;
  lines: SweepLine[];
  /** Each run's best case within its limits, where it has one. */
  bestCases: Case[];
}

export interface SweepLine {
  name: string;
  /** In the order of the swept param. */
  cases: Case[];
}

/** A sweep within one run. */
interface RunSweep {
  run: DetailedRun;
  param: string;
  lines: SweepLine[];
  /** It is equal for the sweeps of different runs that can share a plot. */
  key: string;
}

/** Runs that sweep the same workload share a sweep, so that they are drawn together. */
export function sweepsOf(runs: readonly DetailedRun[]): Sweep[] {
  const runSweeps = runs.flatMap((run) => {
    const measured = run.document.cases.filter((each) => mainMetrics(each).length > 0);
    return groupBy(measured, kindOf).flatMap((cases) => findSweep(run, cases) ?? []);
  });
  return groupBy(runSweeps, ({ key }) => key).flatMap((alike) => {
    const fitsOnePlot = sum(alike, ({ lines }) => lines.length) <= COLOUR_COUNT;
    return fitsOnePlot ? combine(alike) : alike.map((sweep) => combine([sweep]));
  });
}

function kindOf(each: Case): string {
  const metrics = mainMetrics(each).map(({ name, metric }) => [name, metric.unit]);
  return canonical([Object.keys(each.params).sort(), metrics]);
}

/** `cases` are all of one kind. */
function findSweep(run: DetailedRun, cases: Case[]): RunSweep | undefined {
  const [first] = cases;
  const varying = Object.keys(first.params).filter((key) => countDistinct(cases, [key]) > 1);
  const numeric = varying.filter((key) => cases.every(({ params }) => typeof params[key] === "number"));
  const candidates = numeric.map((param) => ({ param, lines: linesAlong(param, varying, cases) }));
  const best = least(candidates, ({ lines }) => lines.length);
  if (!best || best.lines.length === cases.length) return undefined;
  const fixedParams = Object.entries(first.params).filter(([key]) => !varying.includes(key));
  return {
    run,
    ...best,
    key: canonical([run.tool, kindOf(first), best.param, Object.fromEntries(fixedParams)]),
  };
}

function linesAlong(param: string, varying: string[], cases: Case[]): SweepLine[] {
  // A param that moves in step with this one, as a page's tokens do with its bytes, makes no new line.
  const steps = countDistinct(cases, [param]);
  const independent = varying.filter(
    (key) => countDistinct(cases, [key]) !== steps || countDistinct(cases, [key, param]) !== steps,
  );
  // An imported file may hold the cases of several models or servers, and a line must not join those.
  const setups = cases.map((each) => setupOf(each));
  const labels = setupLabels(setups, [...SUBJECT_FACTS, ...DEPLOYMENT_FACTS]);
  const setupLabelByCase = new Map(cases.map((each, at) => [each, labels[at]]));

  const groups = groupBy(cases, (each) => [
    each.source,
    setupLabelByCase.get(each),
    paramsKey(each, independent),
  ]);
  return groups.map((group) => {
    const paramLabels = independent.map(
      (key) => `${inSentence(keyTitle(key))}=${formatValue(key, group[0].params[key])}`,
    );
    return {
      name: joinPresent([setupLabelByCase.get(group[0]), ...paramLabels], " "),
      cases: group.toSorted((a, b) => Number(a.params[param]) - Number(b.params[param])),
    };
  });
}

/** How many combinations of values the cases have for these params. */
function countDistinct(cases: Case[], keys: string[]): number {
  return new Set(cases.map((each) => paramsKey(each, keys))).size;
}

function paramsKey({ params }: Case, keys: string[]): string {
  return canonical(keys.map((key) => getOwn(params, key)));
}

/** Puts the lines of several runs in one sweep, and adds to each line's name what tells the runs apart. */
function combine(sweeps: RunSweep[]): Sweep {
  const firstCases = sweeps.flatMap(({ lines }) => lines.map(({ cases }) => cases[0]));
  const hasMixedSources = sourcesOf(firstCases).length > 1;
  const setups = sweeps.map(({ run, lines }) => setupOf(lines[0].cases[0], run.machine));
  const labels = setupLabels(setups, CAPTION_FACTS);
  const lines = sweeps.flatMap(({ run, lines }, at) =>
    lines.map(({ name, cases }) => {
      const parts = [
        sweeps.length > 1 && run.label,
        labels[at],
        name,
        hasMixedSources && `(${cases[0].source})`,
      ];
      return { name: joinPresent(parts, " "), cases };
    }),
  );
  const files = sweeps.map(({ run }) => run.label).join(", ");
  const bestCases = sweeps.flatMap(({ run }) => bestWithinLimits(run.document) ?? []);
  return { title: `${sweeps[0].run.tool} · ${files}`, param: sweeps[0].param, lines, bestCases };
}
