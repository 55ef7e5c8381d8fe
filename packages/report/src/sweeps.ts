// Finds the cases that differ in one numeric param, and so lie on a line.

import { canonical, groupBy } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { least } from "d3-array";
import { leadMetrics, own, sourcesOf } from "./cases.js";
import type { FullRun } from "./runs.js";
import { MOST_SERIES } from "./series.js";
import { CAPTION_FACTS, DEPLOYMENT_FACTS, SUBJECT_FACTS, setupLabels, setupOf } from "./setup.js";
import { valueText } from "./words.js";

export interface Sweep {
  /** The tool, and the files that it came from. */
  title: string;
  /** The param that varies along each line. */
  param: string;
  lines: Line[];
}

export interface Line {
  name: string;
  /** In the order of `param`. */
  cases: Case[];
}

/** Runs that sweep the same workload share a sweep, so that they are drawn together. */
export function sweepsOf(runs: readonly FullRun[]): Sweep[] {
  const found = runs.flatMap((run) => {
    const measured = run.document.cases.filter((each) => leadMetrics(each).length > 0);
    return groupBy(measured, kindOf).flatMap((cases) => {
      const sweep = sweepOf(cases);
      return sweep ? { run, kind: kindOf(cases[0]), ...sweep } : [];
    });
  });
  const alike = groupBy(found, ({ run, kind, param, fixed }) => canonical([run.tool, kind, param, fixed]));
  const together = alike.flatMap((same) =>
    same.flatMap(({ lines }) => lines).length <= MOST_SERIES ? [same] : same.map((one) => [one]),
  );
  return together.map((same) => {
    const isMixed = sourcesOf(same.flatMap(({ lines }) => lines.map(({ cases }) => cases[0]))).length > 1;
    const subjects = setupLabels(
      same.map(({ run, lines }) => setupOf(lines[0].cases[0], run.machine)),
      CAPTION_FACTS,
    );
    const lines = same.flatMap(({ run, lines }, at) =>
      lines.map(({ name, cases }) => ({
        name: [same.length > 1 && run.label, subjects[at], name, isMixed && `(${cases[0].source})`]
          .filter(Boolean)
          .join(" "),
        cases,
      })),
    );
    return {
      title: `${same[0].run.tool} · ${same.map(({ run }) => run.label).join(", ")}`,
      param: same[0].param,
      lines,
    };
  });
}

function kindOf(each: Case): string {
  const metrics = leadMetrics(each).map(([name, { unit }]) => [name, unit]);
  return canonical([Object.keys(each.params).sort(), metrics]);
}

function sweepOf(cases: Case[]): (Omit<Sweep, "title"> & { fixed: object }) | undefined {
  const valuesOf =
    (keys: string[]) =>
    (each: Case): string =>
      canonical(keys.map((key) => own(each.params, key)));
  const variety = (...keys: string[]): number => new Set(cases.map(valuesOf(keys))).size;
  const keys = Object.keys(cases[0].params);
  const varying = keys.filter((key) => variety(key) > 1);
  // An imported file may hold the cases of several models or servers, and a line must not join those.
  const labels = setupLabels(
    cases.map((each) => setupOf(each)),
    [...SUBJECT_FACTS, ...DEPLOYMENT_FACTS],
  );
  const deployments = new Map(cases.map((each, at) => [each, labels[at]]));
  const choices = varying
    .filter((key) => cases.every(({ params }) => typeof params[key] === "number"))
    .map((param) => {
      // A param that moves in step with this one, as a page's tokens do with its bytes, makes no new line.
      const steps = variety(param);
      const others = varying.filter((key) => variety(key) !== steps || variety(key, param) !== steps);
      const lineOf = (each: Case): unknown => [each.source, deployments.get(each), valuesOf(others)(each)];
      const lines = groupBy(cases, lineOf).map((line) => ({
        name: [
          deployments.get(line[0]),
          ...others.map((key) => `${key}=${valueText(key, line[0].params[key])}`),
        ]
          .filter(Boolean)
          .join(" "),
        cases: line.sort((a, b) => Number(a.params[param]) - Number(b.params[param])),
      }));
      return { param, lines };
    });
  const best = least(choices, ({ lines }) => lines.length);
  if (!best || best.lines.length === cases.length) return undefined;
  const fixed = Object.entries(cases[0].params).filter(([key]) => !varying.includes(key));
  return { ...best, fixed: Object.fromEntries(fixed) };
}
